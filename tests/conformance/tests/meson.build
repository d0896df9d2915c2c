test(
  'conformance_kit',
  executable(
    'conformance_kit_test',
    'cases_test.cpp',
    'command_test.cpp',
    'policy_test.cpp',
    'profiled_operators_test.cpp',
    'reports_test.cpp',
    'runner_test.cpp',
    'tolerance_test.cpp',
    cpp_args: [
      '-DTENON_CONFORMANCE="@0@"'.format(conformance.full_path()),
      '-DTENON_REFERENCE_MODULE="@0@"'.format(reference_module.full_path()),
      '-DTENON_FAULTY_MODULE="@0@"'.format(faulty_module.full_path()),
    ],
    link_with: conformance_library,
    dependencies: [test_dep, conformance_deps],
    override_options: ['optimization=0'],
  ),
  depends: [conformance, driver_modules, faulty_module],
  timeout: 300,
)

test(
  'conformance_cpu_quick',
  conformance,
  args: ['--device', 'cpu', '--quick', '--profile', 'training'],
  depends: driver_modules,
  timeout: 600,
)

test(
  'conformance_cpu',
  conformance,
  args: ['--device', 'cpu', '--profile', 'training'],
  depends: driver_modules,
  suite: 'full',
  timeout: 1800,
)

test(
  'conformance_cpu_large',
  conformance,
  args: ['--device', 'cpu', '--large', '--filter', 'past_2_31', '--filter', 'past_4_gib'],
  depends: driver_modules,
  suite: 'full',
  is_parallel: false,
  timeout: 3600,
)
