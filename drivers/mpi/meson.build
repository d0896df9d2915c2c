# The transport of collectives. It has no manifest, since it is no device's driver.
mpi_dep = dependency(
  'ompi-c',
  required: get_option('mpi'),
  include_type: 'system',
  not_found_message: 'collectives need the package libopenmpi-dev',
)
if not mpi_dep.found()
  subdir_done()
endif
# Leaves out MPI's own C++ bindings, which are another library.
mpi_dep = declare_dependency(compile_args: '-DOMPI_SKIP_MPICXX', dependencies: mpi_dep)

driver_modules += shared_module(
  'tenon_mpi',
  'group.cpp',
  'library.cpp',
  'requests.cpp',
  'transport.cpp',
  link_with: static_library(
    'mpi_combine',
    'combine.cpp',
    cpp_args: ['-fopenmp-simd', '-fno-trapping-math'],
    dependencies: driver_common_dep,
    # At -O2, GCC vectorises only loops whose length it knows.
    override_options: ['optimization=3'],
  ),
  implicit_include_directories: false,
  dependencies: [driver_common_dep, mpi_dep, threads_dep],
  install: true,
  install_dir: driver_install_dir,
)
