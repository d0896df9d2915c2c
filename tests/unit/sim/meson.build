test(
  'sim',
  executable(
    'sim_test',
    'bare_device.cpp',
    'contract_test.cpp',
    'device_test.cpp',
    'profile_test.cpp',
    cpp_args: '-DSIM_MODULE="@0@"'.format(sim_module.full_path()),
    dependencies: [test_dep, api_dep, dependency('dl')],
  ),
  depends: sim_module,
)
