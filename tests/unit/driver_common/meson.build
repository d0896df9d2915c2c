test(
  'driver_common',
  executable(
    'driver_common_test',
    'kernel_cache_test.cpp',
    'shared_library_test.cpp',
    dependencies: [test_dep, vendor_support_dep],
  ),
)
