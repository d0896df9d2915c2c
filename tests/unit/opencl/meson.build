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
