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
  dependencies: [test_dep, tenon_cpp_dep, reference_dep],
)

known_value_devices = ['reference', 'reference,core_only=1']

foreach device : known_value_devices
  test(
    'known values on ' + device,
    known_values,
    args: '--test-suite-exclude=large',
    env: {'TENON_TEST_DEVICE': device},
    depends: driver_modules,
  )
endforeach

foreach device : ['reference']
  test(
    'known values of large tensors on ' + device,
    known_values,
    args: '--test-suite=large',
    env: {'TENON_TEST_DEVICE': device},
    depends: driver_modules,
    suite: 'full',
    is_parallel: false,
    timeout: 600,
  )
endforeach
