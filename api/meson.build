api_dep = declare_dependency(include_directories: include_directories('include'))
install_subdir('include/tenon', install_dir: get_option('includedir'))

# Where the SDK's parts lie, seen from its libraries.
library_dir = get_option('prefix') / get_option('libdir')
sdk_layout = {
  'VERSION': meson.project_version(),
  'INCLUDEDIR': fs.relative_to(get_option('prefix') / get_option('includedir'), library_dir),
  'BINDIR': fs.relative_to(get_option('prefix') / get_option('bindir'), library_dir),
}
subdir('cmake')
subdir('pkgconfig')

symbols_folder = meson.current_source_dir() / 'symbols'

collective_schema_file = files('schemas/comm/collectives.toml')
schema_files = files(
  'schemas/activations.toml',
  'schemas/attention.toml',
  'schemas/binary.toml',
  'schemas/convolution.toml',
  'schemas/generation.toml',
  'schemas/gradients.toml',
  'schemas/indexing.toml',
  'schemas/losses.toml',
  'schemas/matmul.toml',
  'schemas/movement.toml',
  'schemas/normalization.toml',
  'schemas/optimizers.toml',
  'schemas/quantized.toml',
  'schemas/reductions.toml',
  'schemas/unary.toml',
  'schemas/window_gradients.toml',
)
