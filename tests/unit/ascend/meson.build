if not have_ascend
  subdir_done()
endif

subdir('double')

ascend_variables = ['TENON_ASCENDCL_LIBRARY', 'TENON_NNOPBASE_LIBRARY', 'TENON_OPAPI_LIBRARY']
old_ascend_double = custom_target(
  input: ascend_double,
  output: 'libold_ascend_double.so',
  command: without_symbols + ['aclnnErf', 'aclnnRmsNorm', 'aclrtPointerGetAttributes'],
)
with_cann = {}
with_old_cann = {}
foreach variable : ascend_variables
  with_cann += {variable: ascend_double.full_path()}
  with_old_cann += {variable: old_ascend_double.full_path()}
endforeach
on_ascend = {'env': with_cann, 'depends': [driver_modules, ascend_double], 'timeout': 600}

test(
  'ascend',
  executable(
    'ascend_test',
    'device_test.cpp',
    'operators_test.cpp',
    'rules_test.cpp',
    link_with: ascend_double,
    dependencies: [test_dep, tenon_cpp_dep, vendor_support_dep],
  ),
  suite: 'threads',
  kwargs: on_ascend,
)

test(
  'ascend_operators_on_threads',
  operators_on_threads_test,
  suite: 'threads',
  kwargs: on_ascend + {'env': on_ascend['env'] + {'TENON_TEST_MODULE': ascend_module.full_path()}},
)

subdir('split')

test(
  'ascend_old_sdk',
  executable('ascend_old_sdk_test', 'old_sdk_test.cpp', dependencies: [test_dep, tenon_cpp_dep]),
  env: with_old_cann,
  depends: [driver_modules, old_ascend_double],
)

foreach variable : ascend_variables
  test(
    'ascend_without_lib' + variable.split('_')[1].to_lower(),
    skipped_driver_test,
    env: with_cann + {
      variable: meson.current_build_dir() / 'absent',
      'TENON_TEST_DRIVER': 'ascend',
      'TENON_TEST_REASON': variable + ' names it',
    },
    depends: [driver_modules, ascend_double],
  )
endforeach

by_default = on_ascend + {'env': with_cann + {'TENON_DEVICE': 'ascend'}}
test('models on ascend', model_tests, args: '--test-suite=any device', kwargs: by_default)
test(
  'ascend_language_models',
  language_model_test,
  args: '--test-case=*greedy tokens*',
  kwargs: by_default,
)

# The profiles keep what the models need from becoming unsupported unnoticed.
the_kit = ['--device', 'ascend', '--profile', 'language,vision']
test('ascend_conformance_quick', conformance, args: the_kit + '--quick', kwargs: on_ascend)
test(
  'ascend_conformance',
  conformance,
  args: the_kit,
  suite: 'full',
  kwargs: on_ascend + {'env': with_cann + {'LSAN_OPTIONS': 'detect_leaks=0'}, 'timeout': 3600},
)
