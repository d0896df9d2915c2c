project(
  'tenon',
  'c',
  'cpp',
  version: '1.0.0',
  meson_version: '>=1.3',
  default_options: [
    'buildtype=release',
    'optimization=2',
    'c_std=c99',
    'cpp_std=c++20',
    'warning_level=2',
    'libdir=lib',
    # Most of a file's compile time goes to the same headers and templates as its neighbours'.
    'unity=on',
    'unity_size=8',
  ],
)

fs = import('fs')
cxx = meson.get_compiler('cpp')
python = find_program('python3')

# Zero is the documented value for every field that an ABI struct's initialiser leaves out.
add_project_arguments('-Wno-missing-field-initializers', language: ['c', 'cpp'])
add_project_arguments('-fvisibility=hidden', language: ['c', 'cpp'])
add_project_arguments('-fvisibility-inlines-hidden', language: 'cpp')
# Keeps the place of the checkout out of what is built.
add_project_arguments(
  '-fmacro-prefix-map=@0@/='.format(meson.project_source_root()),
  language: ['c', 'cpp'],
)
# Clang links its sanitizers into the program, which must export them to the libraries.
if cxx.get_id() != 'clang' or get_option('b_sanitize') == 'none'
  add_project_link_arguments(
    '-Wl,--version-script=' + meson.project_source_root() / 'api/symbols/hidden.map',
    language: 'cpp',
  )
endif

# Internal headers are included by their path from here, which keeps each layer's imports visible.
root_include = include_directories('.')
# Turns text files into C++ constants; the script's docstring has its arguments.
embed = [python, files('tools/embed.py')]

threads_dep = dependency('threads')
fmt_dep = dependency('fmt', include_type: 'system', required: false)
json_dep = dependency('nlohmann_json', include_type: 'system', required: false)
tbb_dep = dependency('tbb', include_type: 'system', required: false)
toml_dep = dependency('tomlplusplus', include_type: 'system', required: false)
cli11_dep = dependency('', required: false)
if get_option('cli').allowed()
  cli11_dep = dependency('CLI11', include_type: 'system', required: false)
endif

# One message names all that is missing.
missing_packages = []
foreach package, is_satisfied : {
  'pkgconf': find_program('pkg-config', required: false).found(),
  'libcli11-dev': cli11_dep.found() or not get_option('cli').enabled(),
  'libfmt-dev': fmt_dep.found(),
  'libprotozero-dev': cxx.has_header('protozero/pbf_reader.hpp'),
  'libtbb-dev': tbb_dep.found(),
  'libtomlplusplus-dev': toml_dep.found(),
  'nlohmann-json3-dev': json_dep.found(),
}
  missing_packages += is_satisfied ? [] : package
endforeach
if missing_packages.length() > 0
  error('install these packages, named here as Debian does:', ' '.join(missing_packages))
endif

subdir('api')
subdir('kernels')
subdir('hal')
subdir('drivers')
subdir('bindings')
if get_option('tests')
  subdir('examples')
endif
subdir('tests')

# The manual, for vendors who have only the installed SDK.
install_subdir('docs', install_dir: get_option('datadir') / 'doc' / 'tenon', strip_directory: true)
