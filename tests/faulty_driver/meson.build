faults_dep = declare_dependency(
  link_with: static_library(
    'faults',
    'fault.cpp',
    'invocation.cpp',
    'faults/attention.cpp',
    'faults/layout.cpp',
    'faults/meaning.cpp',
    'faults/numerics.cpp',
    'faults/runtime.cpp',
    dependencies: reference_dep,
  ),
  dependencies: reference_dep,
)

faulty_module = shared_module(
  'tenon_faulty',
  'driver.cpp',
  'queues.cpp',
  dependencies: [faults_dep, sim_streams_dep],
)
list_faults = executable('list_faults', 'list_faults.cpp', dependencies: faults_dep)

test(
  'the kit flags every planted fault',
  python,
  args: [files('check_faults.py'), conformance, faulty_module, list_faults],
  depends: driver_modules,
  timeout: 900,
)
