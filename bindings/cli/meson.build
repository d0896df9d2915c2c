if not cli11_dep.found()
  subdir_done()
endif

# A wheel has no place for programs but the package.
programs_root = get_option('wheel') ? interpreter.get_install_dir() / 'tenon/_programs' : ''
programs_dir = programs_root / get_option('libexecdir') / 'tenon'
programs_rpath = '$ORIGIN' / fs.relative_to(library_dir, get_option('prefix') / programs_dir)

executable(
  'tenon',
  'commands.cpp',
  'main.cpp',
  'programs.cpp',
  cpp_args: version_definition,
  dependencies: [
    console_dep,
    schema_reader_dep,
    fmt_dep,
    cli11_dep,
    json_dep,
  ],
  install: true,
  install_dir: programs_dir,
  install_rpath: programs_rpath,
)
configure_file(input: 'subcommand-folders.txt', output: '@PLAINNAME@', copy: true)

# The script finds the package by a relative path, which differs once it is installed. For a
# wheel, pip writes the script.
if interpreter.found() and not get_option('wheel')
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

# A wheel's `tenon` is a script of pip's.
if not get_option('wheel')
  subdir('launcher')
endif
subdir('new_driver')
subdir('onnx')
