# What the command-line programs share.
console_dep = declare_dependency(
  link_with: static_library(
    'console',
    'files.cpp',
    'text.cpp',
    include_directories: root_include,
    dependencies: fmt_dep,
  ),
  include_directories: root_include,
  dependencies: fmt_dep,
)
