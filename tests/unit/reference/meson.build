test(
  'reference',
  executable('reference_test', 'element_test.cpp', dependencies: [test_dep, reference_dep]),
)
