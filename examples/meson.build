examples = [
  executable('matmul', 'matmul.c', dependencies: tenon_dep),
  executable('two_streams', 'two_streams.cpp', dependencies: tenon_cpp_dep),
  executable('generate', 'generate.c', dependencies: tenon_model_dep),
  executable('custom_operator', 'custom_operator.cpp', dependencies: tenon_cpp_dep),
]
