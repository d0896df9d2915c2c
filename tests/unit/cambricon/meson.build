if not have_cambricon
  subdir_done()
endif

subdir('include')
subdir('double')

with_neuware = {
  'TENON_CNRT_LIBRARY': cambricon_double.full_path(),
  'TENON_CNNL_LIBRARY': cambricon_double.full_path(),
}
on_cambricon = {
  'env': with_neuware + {'TENON_DEVICE': 'cambricon'},
  'depends': [driver_modules, cambricon_double],
  'timeout': 600,
}

test(
  'cambricon',
  executable(
    'cambricon_test',
    'device_test.cpp',
    'enumerators_test.cpp',
    'rules_test.cpp',
    cambricon_enumerators,
    link_with: cambricon_double,
    dependencies: plain_driver_test_dep,
  ),
  suite: 'threads',
  kwargs: on_cambricon,
)

test(
  'cambricon_operators_on_threads',
  operators_on_threads_test,
  suite: 'threads',
  kwargs: on_cambricon + {'env': on_cambricon['env'] + {'TENON_TEST_MODULE': cambricon_module.full_path()}},
)

old_cnnl = custom_target(
  input: cambricon_double,
  output: 'libold_cambricon_double.so',
  command: without_symbols + ['cnnlErf_v2', 'cnnlRmsNormForward_v2'],
)
old_cnnl_header = custom_target(
  input: 'include/cnnl.h',
  output: 'old_cnnl.h',
  command: [find_program('sed'), '-e', 's/_SILU/_OTHER/', '-e', 's/_GELU,/_GELU = 2 * 602,/', '@INPUT@'],
  capture: true,
)
test(
  'cambricon_old_sdk',
  executable('cambricon_old_sdk_test', 'old_sdk_test.cpp', dependencies: [test_dep, tenon_cpp_dep]),
  env: {
    'TENON_CNRT_LIBRARY': old_cnnl.full_path(),
    'TENON_CNNL_LIBRARY': old_cnnl.full_path(),
    'TENON_CNNL_HEADER': old_cnnl_header.full_path(),
  },
  depends: [driver_modules, old_cnnl, old_cnnl_header],
)

absent = meson.current_build_dir() / 'absent'
here = meson.current_source_dir()
broken_neuware = {
  'without_libcnrt': ['TENON_CNRT_LIBRARY', absent, 'TENON_CNRT_LIBRARY names it'],
  'without_libcnnl': ['TENON_CNNL_LIBRARY', absent, 'TENON_CNNL_LIBRARY names it'],
  'without_header': ['TENON_CNNL_HEADER', absent, 'give its path in TENON_CNNL_HEADER'],
  'wrong_header': ['TENON_CNNL_HEADER', here / 'fixture.h', 'is not CNNL'],
  'undated_header': ['TENON_CNNL_HEADER', here / 'include/no_version.h', 'no value for CNNL_MAJOR'],
  'stale_header': ['TENON_CNNL_HEADER', here / 'include/other_version.h', 'is of CNNL 1.28 and the library is 2.1'],
}
foreach name, fault : broken_neuware
  test(
    'cambricon_' + name,
    skipped_driver_test,
    env: with_neuware + {fault[0]: fault[1], 'TENON_TEST_DRIVER': 'cambricon', 'TENON_TEST_REASON': fault[2]},
    depends: [driver_modules, cambricon_double],
  )
endforeach

test('models on cambricon', model_tests, args: '--test-suite=any device', kwargs: on_cambricon)
test(
  'cambricon_language_models',
  language_model_test,
  args: '--test-case=*greedy tokens*',
  kwargs: on_cambricon,
)

# The profiles keep what the models need from becoming unsupported unnoticed.
the_kit = ['--device', 'cambricon', '--profile', 'language,vision']
test('cambricon_conformance_quick', conformance, args: the_kit + '--quick', kwargs: on_cambricon)
test(
  'cambricon_conformance',
  conformance,
  args: the_kit,
  suite: 'full',
  kwargs: on_cambricon + {'env': with_neuware + {'LSAN_OPTIONS': 'detect_leaks=0'}, 'timeout': 3600},
)
