# Small inputs with literal answers, each for a kind of fault that accelerator stacks have shipped.
known_values = executable(
  'known_values',
  'array.cpp',
  'target.cpp',
  'attention_test.cpp',
  'layout_test.cpp',
  'meaning_test.cpp',
  'numerics_test.cpp',
  'rewriting_test.cpp',
  'sizes_test.cpp',
  'training_test.cpp',
  dependencies: [test_dep, tenon_cpp_dep, reference_dep, schema_reader_dep],
)

# The kunlun profile of sim is left out, since it has no bf16.
known_value_devices = [
  'reference',
  'reference,core_only=1',
  'cpu',
  'cpu,kernels=portable',
  'sim',
  'sim,profile=ascend',
  'sim,profile=cambricon',
]
if have_opencl
  known_value_devices += 'opencl'
endif

foreach device : known_value_devices
  settings = {'TENON_TEST_DEVICE': device, 'TENON_CACHE_DIR': meson.current_build_dir() / 'cache'}
  test(
    'known values on ' + device,
    known_values,
    args: '--test-suite-exclude=large',
    env: settings,
    depends: driver_modules,
    timeout: 300,
  )
  # These take gigabytes, so each driver runs them once, without options.
  if not device.contains(',')
    test(
      'known values of large tensors on ' + device,
      known_values,
      args: '--test-suite=large',
      env: settings,
      depends: driver_modules,
      suite: 'full',
      is_parallel: false,
      timeout: 600,
    )
  endif
endforeach
