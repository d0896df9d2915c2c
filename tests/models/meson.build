seeded_checkpoint_dep = declare_dependency(
  link_with: static_library(
    'seeded_checkpoint',
    'seeded_checkpoint.cpp',
    include_directories: root_include,
    dependencies: [api_dep, fmt_dep],
  ),
  include_directories: root_include,
  dependencies: [api_dep, fmt_dep],
)
write_checkpoint = executable(
  'write_checkpoint',
  'write_checkpoint.cpp',
  dependencies: seeded_checkpoint_dep,
)
