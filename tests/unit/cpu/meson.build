test(
  'cpu kernels',
  executable(
    'cpu_kernels_test',
    files('function_kernels_test.cpp', 'matrix_kernels_test.cpp', 'quantized_kernels_test.cpp'),
    dependencies: [test_dep, cpu_kernels_dep],
  ),
)

test(
  'cpu threads',
  executable(
    'cpu_threads_test',
    files('processors_test.cpp', 'team_test.cpp'),
    dependencies: [test_dep, cpu_threads_dep],
  ),
  suite: 'threads',
)

foreach isa, library : cpu_isa_libraries
  test(
    'cpu symbols of ' + isa,
    python,
    args: [files('check_isa_symbols.py'), find_program('nm').full_path(), isa, library],
  )
endforeach

cpu_operators_test = executable(
  'cpu_operators_test',
  files('device_test.cpp', 'operators_test.cpp', 'trial.cpp'),
  dependencies: [test_dep, tenon_cpp_dep, cpu_kernels_dep],
)
test('cpu operators', cpu_operators_test, depends: driver_modules, timeout: 300)

run_for_each_isa = executable(
  'run_for_each_isa',
  'run_for_each_isa.cpp',
  dependencies: cpu_kernels_dep,
)
test(
  'cpu conformance for each isa',
  run_for_each_isa,
  args: [conformance, '--device', 'cpu'],
  depends: driver_modules,
  suite: 'full',
  timeout: 1800,
)
