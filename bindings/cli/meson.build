cli11_dep = dependency('CLI11', include_type: 'system', required: get_option('cli'))
if not cli11_dep.found()
  subdir_done()
endif
programs_dir = get_option('libexecdir') / 'tenon'

executable(
  'tenon',
  'commands.cpp',
  'main.cpp',
  'programs.cpp',
  cpp_args: [
    version_definition,
    '-DTENON_PROGRAMS_FROM_BINDIR="@0@"'.format(
      fs.relative_to(programs_dir, get_option('bindir')),
    ),
  ],
  dependencies: [
    schema_reader_dep,
    fmt_dep,
    cli11_dep,
    dependency('nlohmann_json', include_type: 'system'),
  ],
  install: true,
  install_rpath: '$ORIGIN' / fs.relative_to(get_option('libdir'), get_option('bindir')),
)
configure_file(input: 'subcommand-folders.txt', output: '@PLAINNAME@', copy: true)

# The script finds the package by a relative path, which differs once it is installed.
if interpreter.found()
  launcher = {'PYTHON': interpreter.full_path(), 'PYTHON_VERSION': interpreter.language_version()}
  configure_file(
    input: 'tenon-generate.in',
    output: 'tenon-generate',
    configuration: launcher + {'PACKAGES': '../python'},
  )
  installed_packages = fs.relative_to(python_install_dir, get_option('prefix') / programs_dir)
  install_data(
    configure_file(
      input: 'tenon-generate.in',
      output: 'installed-generate',
      configuration: launcher + {'PACKAGES': installed_packages},
    ),
    rename: 'tenon-generate',
    install_dir: programs_dir,
  )
endif

subdir('new_driver')
subdir('onnx')
