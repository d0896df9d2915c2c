command_dir = get_option('prefix') / get_option('bindir')
executable(
  'tenon',
  'main.cpp',
  cpp_args: [
    '-DTENON_LIBRARY_FROM_BINDIR="@0@/libtenon.so.1"'.format(fs.relative_to(library_dir, command_dir)),
    '-DTENON_PROGRAM_FROM_BINDIR="@0@/tenon"'.format(
      fs.relative_to(get_option('prefix') / programs_dir, command_dir),
    ),
  ],
  include_directories: root_include,
  dependencies: dependency('dl'),
  install: true,
)
