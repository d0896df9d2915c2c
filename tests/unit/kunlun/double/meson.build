kunlun_double = shared_library(
  'kunlun_double',
  'libraries.cpp',
  implicit_include_directories: false,
  dependencies: vendor_double_dep,
)
