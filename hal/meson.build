libtenon = shared_library(
  'tenon',
  'placeholder.cpp',
  include_directories: root_include,
  dependencies: [api_dep, fmt_dep, toml_dep, threads_dep, dependency('dl')],
  soversion: 1,
  install: true,
)
tenon_dep = declare_dependency(link_with: libtenon, dependencies: api_dep)
