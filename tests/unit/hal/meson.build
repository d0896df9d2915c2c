# One source gives a small working driver and each of the ways in which a module can be broken.
mock_modules = []
foreach flaw : ['none', 'throws_at_entry', 'throws_at_listing', 'other_major', 'incomplete', 'no_entry']
  mock_modules += shared_module(
    'mock_' + flaw,
    'mock_driver.cpp',
    cpp_args: ['-DFLAW="@0@"'.format(flaw)]
    + (flaw == 'no_entry' ? ['-Dtenon_driver_entry=another_name'] : []),
    dependencies: host_memory_dep,
  )
endforeach

hal_test_dep = declare_dependency(
  compile_args: '-DMOCK_FOLDER="@0@"'.format(meson.current_build_dir()),
  dependencies: [test_dep, tenon_cpp_dep],
)
hal_test_needs = driver_modules + mock_modules

test(
  'handles and streams',
  executable(
    'hal_stream_test',
    'handles_test.cpp',
    'memory_test.cpp',
    'stream_test.cpp',
    dependencies: hal_test_dep,
  ),
  depends: hal_test_needs,
  suite: 'threads',
)

test(
  'drivers and graphs',
  executable(
    'hal_graph_test',
    'constants_test.cpp',
    'custom_test.cpp',
    'discovery_test.cpp',
    'graph_test.cpp',
    'placement_test.cpp',
    'random_graph_test.cpp',
    'validation_test.cpp',
    dependencies: hal_test_dep,
  ),
  depends: hal_test_needs,
  timeout: 120,
)

test(
  'forks, exits and traces',
  executable(
    'hal_process_test',
    'process_test.cpp',
    dependencies: [hal_test_dep, json_dep],
  ),
  depends: hal_test_needs,
)

test(
  'dimensions and memory plans',
  executable(
    'hal_arithmetic_test',
    'arithmetic_test.cpp',
    meson.project_source_root() / 'hal/ir/dim.cpp',
    dependencies: [test_dep, api_dep],
  ),
)
