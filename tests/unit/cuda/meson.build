if not have_cuda
  subdir_done()
endif

subdir('double')

with_double = {
  'TENON_CUDA_LIBRARY': cuda_double.full_path(),
  'TENON_CUBLASLT_LIBRARY': cuda_double.full_path(),
  'TENON_NCCL_LIBRARY': cuda_double.full_path(),
  'TENON_NVRTC_LIBRARY': cuda_double.full_path(),
  # The double's kernels are no use to a GPU, so they stay out of the user's cache.
  'TENON_CACHE_DIR': meson.current_build_dir() / 'cache',
}

test(
  'cuda_compiler',
  kernel_compiler_test,
  env: with_double + {'TENON_TEST_MODULE': cuda_module.full_path()},
  depends: [cuda_module, cuda_double],
  timeout: 300,
)

nvrtc_test = executable(
  'nvrtc_test',
  'nvrtc_test.cpp',
  link_with: cuda_double,
  dependencies: [test_dep, bare_compiler_dep, portable_planner_dep, portable_text_dep],
)
with_real_nvrtc = {
  'TENON_CUDA_LIBRARY': cuda_double.full_path(),
  'TENON_CUBLASLT_LIBRARY': cuda_double.full_path(),
  'TENON_CACHE_DIR': meson.current_build_dir() / 'cache',
  'TENON_TEST_MODULE': cuda_module.full_path(),
}
# Optimising takes nine tenths of NVRTC's time.
test(
  'cuda_nvrtc',
  nvrtc_test,
  env: with_real_nvrtc + {'TENON_NVRTC_OPTIONS': '--Ofast-compile=max'},
  depends: cuda_module,
  timeout: 600,
)
test(
  'cuda_nvrtc_optimized',
  nvrtc_test,
  env: with_real_nvrtc,
  depends: cuda_module,
  suite: 'full',
  timeout: 3600,
)

foreach library : ['CUDA', 'NVRTC', 'CUBLASLT']
  variable = f'TENON_@library@_LIBRARY'
  test(
    'cuda_without_lib' + library.to_lower(),
    skipped_driver_test,
    env: with_double + {
      variable: meson.current_build_dir() / 'absent',
      'TENON_TEST_DRIVER': 'cuda',
      'TENON_TEST_REASON': variable + ' names it',
    },
    depends: [driver_modules, cuda_double],
  )
endforeach

test(
  'cuda',
  executable(
    'cuda_test',
    'device_test.cpp',
    'matmul_test.cpp',
    link_with: cuda_double,
    dependencies: [test_dep, tenon_cpp_dep, vendor_support_dep],
  ),
  env: with_double,
  depends: driver_modules,
  timeout: 600,
)

test(
  'cuda_language_models',
  language_model_test,
  env: with_double + {'TENON_DEVICE': 'cuda'},
  depends: [driver_modules, cuda_double],
  suite: 'full',
  timeout: 1800,
)

on_cuda = ['--device', 'cuda', '--timeout', '300']
test(
  'cuda_conformance_runtime',
  conformance,
  args: on_cuda + ['--level', 'runtime', '--quick', '--profile', 'runtime'],
  env: with_double,
  depends: [driver_modules, cuda_double],
  timeout: 600,
)
test(
  'cuda_conformance_quick',
  conformance,
  args: on_cuda + ['--quick', '--profile', 'training'],
  env: with_double,
  depends: [driver_modules, cuda_double],
  suite: 'full',
  timeout: 3600,
)
