doctest_headers = dependency('doctest', include_type: 'system')

# A test program is its own cases plus this.
test_dep = declare_dependency(
  link_with: static_library('test_main', 'main.cpp', dependencies: doctest_headers),
  include_directories: root_include,
  dependencies: [doctest_headers, fmt_dep, threads_dep],
)
