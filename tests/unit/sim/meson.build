test(
  'sim',
  executable(
    'sim_test',
    'bare_device.cpp',
    'contract_test.cpp',
    'core_test.cpp',
    'device_test.cpp',
    'launch_test.cpp',
    'profile_test.cpp',
    cpp_args: '-DSIM_MODULE="@0@"'.format(sim_module.full_path()),
    dependencies: [test_dep, sim_core_dep, dependency('dl')],
  ),
  depends: sim_module,
)
