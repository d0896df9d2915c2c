mpirun = find_program('mpirun', required: get_option('mpi'))
have_mpi = mpi_dep.found() and mpirun.found()
if not have_mpi
  subdir_done()
endif

two_ranks = ['--oversubscribe', '--allow-run-as-root', '-n', '2']
# Open MPI frees little at exit.
with_mpi = {'LSAN_OPTIONS': 'detect_leaks=0'}

test(
  'collectives_arguments',
  mpirun,
  args: two_ranks + executable(
    'collectives_arguments_test',
    'arguments_test.cpp',
    dependencies: [test_dep, tenon_cpp_dep],
  ),
  env: with_mpi,
  depends: driver_modules,
  timeout: 120,
)

# The whole level on each device is part of that device's full run of the kit.
level = ['--level', 'collectives', '--jobs', '1']
test(
  'collectives_mixed',
  conformance,
  args: level + ['--device', 'cpu', '--peers', have_opencl ? 'sim,opencl,cpu' : 'sim,cpu'],
  env: with_mpi,
  depends: driver_modules,
  timeout: 600,
)

if have_ascend
  test(
    'collectives_ascend',
    conformance,
    args: level + ['--device', 'ascend', '--peers', 'ascend:1', '--filter', 'ranks=2'],
    kwargs: on_ascend + {'env': with_cann + with_mpi},
  )
endif

if have_cambricon
  test(
    'collectives_cambricon',
    conformance,
    args: level + ['--device', 'cambricon', '--peers', 'cambricon:1', '--filter', 'ranks=2'],
    kwargs: on_cambricon + {'env': with_neuware + with_mpi},
  )
endif

if have_kunlun
  test(
    'collectives_kunlun',
    conformance,
    args: level + ['--device', 'kunlun', '--peers', 'kunlun:1', '--filter', 'ranks=2'],
    kwargs: on_kunlun + {'env': with_xre + with_mpi},
  )
endif

if have_cuda
  on_nccl = ['--device', 'cuda', '--peers', 'cuda:1', '--filter', 'ranks=1', '--filter', 'ranks=2']
  test(
    'collectives_nccl',
    conformance,
    args: level + on_nccl,
    env: with_double + with_mpi,
    depends: [driver_modules, cuda_double],
    timeout: 600,
  )
endif
