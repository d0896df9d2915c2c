tenon_cpp_dep = declare_dependency(
  include_directories: include_directories('include'),
  dependencies: tenon_dep,
)
install_subdir('include/tenon', install_dir: get_option('includedir'))
