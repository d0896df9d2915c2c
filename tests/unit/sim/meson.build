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

# Each chip is held to the kit's profiles that its dtypes allow.
kit_profiles = {
  'generic': 'training',
  'ascend': 'training',
  'cambricon': 'language,vision',
  'kunlun': 'vision',
}
foreach chip : sim_profiles
  arguments = ['--device', 'sim', '--option', 'profile=' + chip, '--profile', kit_profiles[chip]]
  test(
    f'conformance_sim_@chip@_quick',
    conformance,
    args: arguments + '--quick',
    depends: driver_modules,
    timeout: 600,
  )
  test(
    f'conformance_sim_@chip@',
    conformance,
    args: arguments,
    depends: driver_modules,
    suite: 'full',
    timeout: 3600,
  )
endforeach
