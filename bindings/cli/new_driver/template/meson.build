project(
  'tenon-mychip',
  'c',
  version: '0.1.0',
  meson_version: '>=1.0',
  default_options: ['c_std=c99', 'warning_level=2'],
)

# Only headers: a driver never links libtenon.
tenon = dependency('tenon-driver')
driver_dir = tenon.get_variable('driverdir')

module = shared_module(
  'tenon_mychip',
  'driver.c',
  # The ABI fixes each function's parameters, whether this driver needs them or not.
  c_args: '-Wno-unused-parameter',
  dependencies: tenon,
  gnu_symbol_visibility: 'hidden',
  install: true,
  install_dir: driver_dir,
)

configure_file(input: 'mychip.toml', output: 'mychip.toml', copy: true, install_dir: driver_dir)

test(
  'conformance',
  find_program(tenon.get_variable('bindir') / 'tenon'),
  args: ['conformance', '--driver', module],
  timeout: 0,
)
