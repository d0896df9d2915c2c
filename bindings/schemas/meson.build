schema_reader_dep = declare_dependency(
  link_with: static_library(
    'schema_reader',
    'schema.cpp',
    'schema_parser.cpp',
    include_directories: root_include,
    dependencies: [tenon_cpp_dep, fmt_dep, toml_dep],
  ),
  include_directories: root_include,
  dependencies: tenon_cpp_dep,
)
