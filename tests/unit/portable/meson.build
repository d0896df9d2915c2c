test(
  'portable_kernels',
  executable(
    'portable_kernels_test',
    'kernels_test.cpp',
    dependencies: [test_dep, host_kernels_dep, portable_planner_dep, portable_text_dep],
  ),
)
