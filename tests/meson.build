subdir('conformance')

if not get_option('tests')
  subdir_done()
endif

subdir('support')
subdir('unit/hal')
subdir('models')
subdir('unit/cpp_binding')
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
if cli11_dep.found()
  subdir('conformance/tests')
endif
subdir('benchmarks')
