# CANN's operator libraries under their own names, each with one operator of the double.
split_libraries = []
foreach name, operator : {
  'opapi_math': 'aclnnNeg',
  'opapi_nn': 'aclnnRelu',
  'opapi_transformer': 'aclnnExp',
  'opapi': 'aclnnAbs',
}
  split_libraries += shared_module(
    name,
    'one_operator.cpp',
    cpp_args: ['-DSECOND_PHASE=' + operator, '-DFIRST_PHASE=' + operator + 'GetWorkspaceSize'],
    implicit_include_directories: false,
    dependencies: vendor_support_dep,
  )
endforeach

test(
  'ascend_split_libraries',
  executable('ascend_split_test', 'split_test.cpp', dependencies: [test_dep, tenon_cpp_dep]),
  env: with_cann + {'TENON_OPAPI_LIBRARY': '', 'LD_LIBRARY_PATH': meson.current_build_dir()},
  depends: [driver_modules, ascend_double, split_libraries],
)
