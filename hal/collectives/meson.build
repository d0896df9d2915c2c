collectives_library = static_library(
  'collectives',
  'agreement.cpp',
  'collective.cpp',
  'comm.cpp',
  'engine.cpp',
  'nodes.cpp',
  'staging.cpp',
  'transport.cpp',
  '../entry/collectives.cpp',
  custom_target(
    input: collective_schema_file,
    output: 'collective_schema_files.cpp',
    command: [embed, '@OUTPUT@', 'tenon::hal', 'collective_schema_files', '@INPUT@'],
  ),
  implicit_include_directories: false,
  include_directories: root_include,
  dependencies: [api_dep, fmt_dep],
)
