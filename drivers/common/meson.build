driver_common_dep = declare_dependency(
  include_directories: root_include,
  dependencies: [api_dep, kernels_dep, fmt_dep],
)

host_memory_dep = declare_dependency(
  link_with: static_library('host_memory', 'host_memory.cpp', dependencies: driver_common_dep),
  dependencies: driver_common_dep,
)

# For drivers that sit on a vendor's library and compiler.
vendor_support_dep = declare_dependency(
  link_with: static_library(
    'vendor_support',
    'kernel_cache.cpp',
    'shared_library.cpp',
    dependencies: driver_common_dep,
  ),
  dependencies: [driver_common_dep, dependency('dl')],
)

# The skeleton of a driver whose vendor has device pointers, streams and a current device.
vendor_driver_dep = declare_dependency(
  link_with: static_library(
    'vendor_driver',
    'blas_matrices.cpp',
    'vendor_driver.cpp',
    dependencies: vendor_support_dep,
  ),
  dependencies: vendor_support_dep,
)
