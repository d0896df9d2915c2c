if not have_opencl
  subdir_done()
endif

test(
  'opencl_compiler',
  kernel_compiler_test,
  env: {'TENON_TEST_MODULE': opencl_module.full_path()},
  depends: opencl_module,
  timeout: 300,
)

absences = {
  'loader': ['TENON_OPENCL_LIBRARY', 'TENON_OPENCL_LIBRARY names it'],
  'platform': ['OCL_ICD_VENDORS', 'no OpenCL platform is installed'],
}
foreach absent, absence : absences
  test(
    'opencl_without_' + absent,
    skipped_driver_test,
    env: {
      absence[0]: meson.current_build_dir() / 'absent',
      'TENON_TEST_DRIVER': 'opencl',
      'TENON_TEST_REASON': absence[1],
    },
    depends: driver_modules,
  )
endforeach

opencl_loader_dep = declare_dependency(
  dependencies: [opencl_version_dep, dependency('OpenCL', required: get_option('opencl'), disabler: true)],
)

test(
  'opencl',
  executable('opencl_test', 'opencl_test.cpp', dependencies: [test_dep, tenon_cpp_dep, opencl_loader_dep]),
  env: {'POCL_DEVICES': 'pthread pthread', 'POCL_MEMORY_LIMIT': '1'},
  depends: driver_modules,
  timeout: 600,
)

oclgrind_test = executable(
  'oclgrind_test',
  'oclgrind_test.cpp',
  link_with: conformance_library,
  dependencies: [
    test_dep,
    bare_compiler_dep,
    conformance_deps,
    opencl_loader_dep,
    portable_text_dep,
  ],
)

test(
  'opencl_language_models',
  language_model_test,
  env: {'TENON_DEVICE': 'opencl'},
  depends: driver_modules,
  timeout: 600,
)

on_opencl = ['--device', 'opencl', '--timeout', '300', '--profile', 'training']
test(
  'opencl_conformance_quick',
  conformance,
  args: on_opencl + '--quick',
  depends: driver_modules,
  # It compiles most of the kernels, so it starts first.
  priority: 10,
  timeout: 1800,
)

with_threads = on_opencl + ['--option', 'block_threads=16']

# The functions that it leaves alone are found in the loader, so that must stay linked.
narrow_kernels = shared_module(
  'narrow_kernels',
  'narrow_kernels.cpp',
  dependencies: opencl_loader_dep,
  link_args: '-Wl,--no-as-needed',
)
test(
  'opencl_narrow_kernels',
  conformance,
  args: with_threads + ['--filter', 'operators/gather/f32/plain'],
  env: {'TENON_OPENCL_LIBRARY': narrow_kernels.full_path()},
  depends: [driver_modules, narrow_kernels],
  timeout: 600,
)

test(
  'opencl_conformance',
  conformance,
  args: on_opencl,
  depends: driver_modules,
  suite: 'full',
  timeout: 7200,
)

# Oclgrind preloads its library, which a sanitizer's run time does not allow.
if get_option('b_sanitize') == 'none'
  in_oclgrind = {'TENON_TEST_MODULE': opencl_module.full_path()}
  test('oclgrind', oclgrind_test, env: in_oclgrind, depends: driver_modules, timeout: 600)
  test(
    'oclgrind_every_kernel',
    oclgrind_test,
    args: ['--no-skip', '--test-case=*in any small case'],
    env: in_oclgrind,
    depends: driver_modules,
    suite: 'full',
    timeout: 3600,
  )

  # One thread in a block, a CPU's default, would hide a missing barrier. With more, PoCL takes
  # minutes to compile most kernels, so the results are checked in Oclgrind.
  sharing_scratch = []
  foreach name : [
    'argmax/f32/plain',
    'attention/f32/every_option',
    'convolution/f32/plain',
    'cumsum/f32/long_rows',
    'layer_norm/f32/plain',
    'matmul/f32/batched',
    'reduce_sum/f32/long_rows',
    'softmax/f32/plain',
    'sort/f32/plain',
  ]
    sharing_scratch += ['--filter', 'operators/' + name]
  endforeach
  test(
    'opencl_conformance_threads',
    find_program('env'),
    args: ['oclgrind', '--build-options', '-cl-opt-disable', '--num-threads', '1', conformance]
    + with_threads
    + ['--option', 'synchronous=1']
    + sharing_scratch,
    env: {
      'TENON_OPENCL_LIBRARY': 'liboclgrind-rt.so',
      # The cache's key does not hold the options that Oclgrind adds.
      'TENON_CACHE_DIR': meson.current_build_dir() / 'cache',
    },
    depends: driver_modules,
    timeout: 600,
  )
endif
