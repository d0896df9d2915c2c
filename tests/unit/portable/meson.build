test(
  'portable_kernels',
  executable(
    'portable_kernels_test',
    'kernels_test.cpp',
    dependencies: [test_dep, host_kernels_dep, portable_planner_dep, portable_text_dep],
  ),
)

test(
  'portable_far_offsets',
  executable('far_offsets_test', 'far_offsets_test.cpp', dependencies: [test_dep, tenon_cpp_dep]),
  depends: driver_modules,
)

if have_opencl
  test(
    'portable_compiler',
    executable('compiler_test', 'compiler_test.cpp', dependencies: [test_dep, tenon_cpp_dep]),
    depends: driver_modules,
    timeout: 120,
  )
endif

portable_on_cpu = ['--device', 'cpu', '--option', 'kernels=portable', '--profile', 'training']
test(
  'portable_conformance_quick',
  conformance,
  args: portable_on_cpu + '--quick',
  depends: driver_modules,
  timeout: 600,
)
test(
  'portable_conformance',
  conformance,
  args: portable_on_cpu,
  depends: driver_modules,
  suite: 'full',
  timeout: 3600,
)
