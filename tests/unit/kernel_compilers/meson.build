bare_compiler_dep = declare_dependency(
  link_with: static_library('bare_compiler', 'bare_compiler.cpp', dependencies: vendor_support_dep),
  dependencies: vendor_support_dep,
)

kernel_compiler_test = executable(
  'kernel_compiler_test',
  'kernel_compiler_test.cpp',
  dependencies: [test_dep, bare_compiler_dep, seeded_checkpoint_dep],
)
