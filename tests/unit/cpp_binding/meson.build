test(
  'C++ binding',
  executable('cpp_binding_test', 'binding_test.cpp', dependencies: [test_dep, tenon_cpp_dep]),
  depends: driver_modules,
)
