test(
  'reference',
  executable(
    'reference_test',
    'device_test.cpp',
    'element_test.cpp',
    dependencies: [test_dep, reference_dep, schema_reader_dep],
  ),
  depends: driver_modules,
)
