examples = [
  executable('matmul', 'matmul.c', dependencies: tenon_dep),
  executable('two_streams', 'two_streams.cpp', dependencies: tenon_cpp_dep),
  executable('generate', 'generate.c', dependencies: tenon_model_dep),
  executable('custom_operator', 'custom_operator.cpp', dependencies: tenon_cpp_dep),
]

stb_dep = dependency(
  'stb',
  include_type: 'system',
  required: get_option('stb'),
  not_found_message: 'the example classify needs the package libstb-dev',
)
if stb_dep.found()
  examples += executable(
    'classify',
    'classify.c',
    dependencies: [tenon_model_dep, stb_dep, meson.get_compiler('c').find_library('m')],
  )
endif
