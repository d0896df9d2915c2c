project(
  'tenon-mychip',
  'c',
  version: '0.1.0',
  meson_version: '>=1.0',
  default_options: ['c_std=c99', 'warning_level=2'],
)

# Only headers: a driver never links libtenon. Unlike dependency(), this works under any path.
search = {'PKG_CONFIG_PATH': ':'.join(get_option('pkg_config_path'))}
sdk = {}
foreach name : ['bindir', 'driverdir', 'includedir']
  question = ['pkg-config', '--print-errors', '--variable', name, 'tenon-driver']
  answer = run_command(question, env: search, check: true)
  sdk += {name: answer.stdout().strip().replace('\\ ', ' ')}
endforeach
driver_dir = sdk['driverdir']

module = shared_module(
  'tenon_mychip',
  'driver.c',
  # The ABI fixes each function's parameters, whether this driver needs them or not.
  c_args: '-Wno-unused-parameter',
  include_directories: sdk['includedir'],
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: driver_dir,
)

configure_file(input: 'mychip.toml', output: 'mychip.toml', copy: true, install_dir: driver_dir)

test(
  'conformance',
  find_program(sdk['bindir'] / 'tenon'),
  args: ['conformance', '--driver', module],
  timeout: 0,
)
