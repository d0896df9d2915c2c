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

test(
  'sim under random calls',
  executable('sim_random_calls_test', 'random_calls_test.cpp', dependencies: [test_dep, tenon_cpp_dep]),
  depends: sim_module,
  suite: 'threads',
  timeout: 300,
)

test(
  'models on sim',
  executable('sim_models_test', 'models_test.cpp', dependencies: model_harness_dep),
  depends: driver_modules,
  timeout: 120,
)
