cambricon_double = shared_library(
  'cambricon_double',
  'elementwise.cpp',
  'library.cpp',
  'movement.cpp',
  'products.cpp',
  'reductions.cpp',
  'runtime.cpp',
  implicit_include_directories: false,
  dependencies: vendor_double_dep,
)
