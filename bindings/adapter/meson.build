# What the adapters of frameworks share. Each links its own copy.
adapter_sources = files(
  'formulas.cpp',
  'launch.cpp',
  'numbering.cpp',
  'products.cpp',
  'term.cpp',
  'windows.cpp',
)
adapter_dep = declare_dependency(
  link_with: static_library(
    'adapter',
    adapter_sources,
    include_directories: root_include,
    dependencies: tenon_cpp_dep,
    build_by_default: false,
  ),
  include_directories: root_include,
  dependencies: tenon_cpp_dep,
)
