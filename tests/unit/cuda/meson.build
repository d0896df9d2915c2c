if not have_cuda
  subdir_done()
endif

subdir('double')

with_double = {
  'TENON_CUDA_LIBRARY': cuda_double.full_path(),
  'TENON_CUBLASLT_LIBRARY': cuda_double.full_path(),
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
