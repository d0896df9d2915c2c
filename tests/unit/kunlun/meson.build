if not have_kunlun
  subdir_done()
endif

subdir('double')

with_xre = {
  'TENON_XPURT_LIBRARY': kunlun_double.full_path(),
  'TENON_XBLAS_LIBRARY': kunlun_double.full_path(),
}
on_kunlun = {
  'env': with_xre + {'TENON_DEVICE': 'kunlun'},
  'depends': [driver_modules, kunlun_double],
  'timeout': 600,
}

test(
  'kunlun',
  executable(
    'kunlun_test',
    'device_test.cpp',
    'rules_test.cpp',
    link_with: kunlun_double,
    dependencies: plain_driver_test_dep,
  ),
  suite: 'threads',
  kwargs: on_kunlun,
)

test(
  'kunlun_operators_on_threads',
  operators_on_threads_test,
  suite: 'threads',
  kwargs: on_kunlun + {'env': on_kunlun['env'] + {'TENON_TEST_MODULE': kunlun_module.full_path()}},
)

test(
  'kunlun_without_libxpurt',
  skipped_driver_test,
  env: {
    'TENON_XPURT_LIBRARY': meson.current_build_dir() / 'absent',
    'TENON_TEST_DRIVER': 'kunlun',
    'TENON_TEST_REASON': 'TENON_XPURT_LIBRARY names it',
  },
  depends: driver_modules,
)

old_xre = custom_target(
  input: kunlun_double,
  output: 'libold_kunlun_double.so',
  command: without_symbols + 'xpu_memcpy_async',
)
with_old_xre = {
  'TENON_XPURT_LIBRARY': old_xre.full_path(),
  'TENON_XBLAS_LIBRARY': meson.current_build_dir() / 'absent',
}
old_sdk_test = executable('kunlun_old_sdk_test', 'old_sdk_test.cpp', dependencies: [test_dep, tenon_cpp_dep])
test(
  'kunlun_old_sdk',
  old_sdk_test,
  args: '--test-case=on XRE 4*',
  env: with_old_xre,
  depends: [driver_modules, old_xre],
)

other_xblas = custom_target(
  input: kunlun_double,
  output: 'libother_kunlun_double.so',
  command: without_symbols + 'cublasCreate_v2',
)
broken_xblas = {'absent': meson.current_build_dir() / 'absent', 'other': other_xblas.full_path()}
foreach name, path : broken_xblas
  test(
    'kunlun_with_@0@_xblas'.format(name),
    old_sdk_test,
    args: '--test-case=on XRE 5*',
    env: with_xre + {'TENON_XBLAS_LIBRARY': path},
    depends: [driver_modules, kunlun_double, other_xblas],
  )
endforeach

runtime_level = ['--device', 'kunlun', '--level', 'runtime', '--profile', 'runtime']
test('kunlun_conformance_runtime', conformance, args: runtime_level, kwargs: on_kunlun)
test(
  'kunlun_old_sdk_runtime',
  conformance,
  args: runtime_level,
  env: with_old_xre,
  depends: [driver_modules, old_xre],
  timeout: 600,
)
test(
  'kunlun_conformance_quick',
  conformance,
  args: ['--device', 'kunlun', '--level', 'operators,models', '--quick', '--fallback'],
  kwargs: on_kunlun,
)
test(
  'kunlun_conformance',
  conformance,
  args: ['--device', 'kunlun', '--fallback'],
  suite: 'full',
  kwargs: on_kunlun + {'env': with_xre + {'LSAN_OPTIONS': 'detect_leaks=0'}, 'timeout': 3600},
)
