doctest_headers = dependency(
  'doctest',
  include_type: 'system',
  not_found_message: 'the tests need the packages doctest-dev and cmake; -Dtests=false leaves them out',
)

# A test program is its own cases plus this.
test_dep = declare_dependency(
  link_with: static_library('test_main', 'main.cpp', cpp_args: '-Og', dependencies: doctest_headers),
  # Test cases take twice as long to compile with -O2, and spend their time in the libraries.
  compile_args: '-Og',
  include_directories: root_include,
  dependencies: [doctest_headers, fmt_dep, threads_dep],
)
