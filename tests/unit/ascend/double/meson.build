ascend_double = shared_library(
  'ascend_double',
  'attention.cpp',
  'elementwise.cpp',
  'executor.cpp',
  'indexing.cpp',
  'products.cpp',
  'reductions.cpp',
  'runtime.cpp',
  # Its time goes to the reference's loops, and it compiles in half the time.
  cpp_args: '-Og',
  implicit_include_directories: false,
  dependencies: vendor_double_dep,
)
