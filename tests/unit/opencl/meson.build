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
    seeded_checkpoint_dep,
  ],
)

test(
  'opencl_language_models',
  language_model_test,
  env: {'TENON_DEVICE': 'opencl'},
  depends: driver_modules,
  timeout: 600,
)

on_opencl = ['--device', 'opencl', '--timeout', '300']
test(
  'opencl_conformance_quick',
  conformance,
  args: on_opencl + '--quick',
  depends: driver_modules,
  # It compiles most of the kernels, so it starts first.
  priority: 10,
  timeout: 1800,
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
endif
