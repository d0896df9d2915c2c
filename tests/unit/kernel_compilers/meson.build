bare_compiler_dep = declare_dependency(
  link_with: static_library('bare_compiler', 'bare_compiler.cpp', dependencies: vendor_support_dep),
  dependencies: vendor_support_dep,
)

kernel_compiler_test = executable(
  'kernel_compiler_test',
  'kernel_compiler_test.cpp',
  dependencies: [test_dep, bare_compiler_dep],
)

skipped_driver_test = executable(
  'skipped_driver_test',
  'skipped_test.cpp',
  dependencies: [test_dep, tenon_cpp_dep],
)

language_model_test = executable(
  'language_model_test',
  'language_model_test.cpp',
  dependencies: model_harness_dep,
)
