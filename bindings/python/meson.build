interpreter = import('python').find_installation(
  pure: false,
  modules: ['nanobind', 'tomllib'],
  required: get_option('python'),
)
if not interpreter.found()
  subdir_done()
endif
python_dep = interpreter.dependency(
  include_type: 'system',
  not_found_message: 'the Python package needs the package python3-dev',
)
python_install_dir = get_option('prefix') / interpreter.get_install_dir()

# nanobind comes as source, in a Python package.
nanobind_folder = run_command(
  interpreter,
  '-c',
  'import nanobind; print(nanobind.__path__[0], end="")',
  check: true,
).stdout()
nanobind_headers = declare_dependency(
  compile_args: [
    '-isystem' + nanobind_folder / 'include',
    '-isystem' + nanobind_folder / 'ext/robin_map/include',
  ],
  dependencies: python_dep,
)
nanobind_dep = declare_dependency(
  link_with: static_library(
    'nanobind',
    nanobind_folder / 'src/nb_combined.cpp',
    cpp_args: ['-DNDEBUG', '-DNB_COMPACT_ASSERTIONS', '-fno-strict-aliasing'],
    dependencies: nanobind_headers,
    override_options: ['warning_level=0'],
  ),
  dependencies: nanobind_headers,
)

native_sources = files(
  'native/arrays.cpp',
  'native/collectives.cpp',
  'native/convert.cpp',
  'native/devices.cpp',
  'native/gil.cpp',
  'native/graphs.cpp',
  'native/models.cpp',
  'native/module.cpp',
  'native/sessions.cpp',
)
subdir('tenon')

interpreter.install_sources('_tenon_scripts.py')
fs.copyfile('_tenon_scripts.py')
