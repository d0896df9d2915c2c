subdir('conformance')

if not get_option('tests')
  subdir_done()
endif

subdir('support')
subdir('models')
subdir('unit/driver_common')
subdir('unit/known_values')
subdir('unit/reference')
subdir('unit/sim')
subdir('unit/cpu')
subdir('unit/portable')
subdir('unit/kernel_compilers')
subdir('unit/opencl')
subdir('unit/cuda')
subdir('faulty_driver')
subdir('benchmarks')
