seeded_checkpoint_dep = declare_dependency(
  link_with: static_library(
    'seeded_checkpoint',
    'seeded_checkpoint.cpp',
    include_directories: root_include,
    dependencies: [api_dep, fmt_dep],
  ),
  include_directories: root_include,
  dependencies: [api_dep, fmt_dep],
)
write_checkpoint = executable(
  'write_checkpoint',
  'write_checkpoint.cpp',
  dependencies: seeded_checkpoint_dep,
)

model_harness_dep = declare_dependency(
  link_with: static_library(
    'model_harness',
    'harness.cpp',
    'oracle.cpp',
    dependencies: [test_dep, seeded_checkpoint_dep, tenon_cpp_dep, tenon_model_dep],
  ),
  dependencies: [test_dep, seeded_checkpoint_dep, tenon_cpp_dep, tenon_model_dep],
)

model_tests = executable(
  'model_tests',
  'arguments_test.cpp',
  'config_test.cpp',
  'devices_test.cpp',
  'files_test.cpp',
  'float_formats_test.cpp',
  'forward_test.cpp',
  'sampler_test.cpp',
  'sequence_test.cpp',
  # No seed forces the sampler's random number to its extremes, so a test calls it directly.
  sources: meson.project_source_root() / 'bindings/models/sampler.cpp',
  dependencies: model_harness_dep,
)
on_cpu = {'TENON_DEVICE': 'cpu'}
test(
  'models',
  model_tests,
  args: '--test-suite-exclude=threads',
  env: on_cpu,
  depends: driver_modules,
  timeout: 120,
)
test(
  'models on several threads',
  model_tests,
  args: '--test-suite=threads',
  env: on_cpu,
  depends: driver_modules,
  suite: 'threads',
)
test(
  'models after main',
  executable('model_exit_test', 'exit_test.cpp', dependencies: model_harness_dep),
  env: on_cpu,
  depends: driver_modules,
)
other_devices = {'reference': {'TENON_DEVICE': 'reference'}}
foreach profile : ['generic', 'ascend', 'cambricon', 'kunlun']
  other_devices += {'sim ' + profile: {'TENON_DEVICE': 'sim', 'TENON_SIM_PROFILE': profile}}
endforeach
foreach name, environment : other_devices
  test(
    'models on ' + name,
    model_tests,
    args: '--test-suite=any device',
    env: environment,
    depends: driver_modules,
    timeout: 120,
  )
endforeach

test(
  'examples',
  executable('examples_test', 'examples_test.cpp', dependencies: model_harness_dep),
  args: have_opencl ? [] : ['--test-case-exclude=*on opencl'],
  env: on_cpu + {'TENON_EXAMPLES': meson.project_build_root() / 'examples'},
  depends: driver_modules + examples,
)
