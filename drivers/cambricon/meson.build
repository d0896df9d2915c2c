# It needs no SDK: Cambricon's libraries are opened at run time.
have_cambricon = get_option('cambricon').allowed()
if not have_cambricon
  subdir_done()
endif

cambricon_enumerators = files('enumerators.cpp')

cambricon_module = shared_module(
  'tenon_cambricon',
  'arithmetic.cpp',
  'convolution.cpp',
  'device.cpp',
  'driver.cpp',
  'elementwise.cpp',
  'images.cpp',
  'indexing.cpp',
  'libraries.cpp',
  'movement.cpp',
  'normalization.cpp',
  'pooling.cpp',
  'products.cpp',
  'recipe.cpp',
  'reductions.cpp',
  'tensor.cpp',
  cambricon_enumerators,
  implicit_include_directories: false,
  dependencies: vendor_driver_dep,
  install: true,
  install_dir: driver_install_dir,
)
configure_file(
  input: 'cambricon.toml',
  output: '@PLAINNAME@',
  copy: true,
  install_dir: driver_install_dir,
)
driver_modules += cambricon_module

neuware_headers = ['-idirafter', '/usr/local/neuware/include']
if cxx.has_header_symbol('cnnl.h', 'cnnlArange_v3', args: neuware_headers)
  static_library(
    'cambricon_declarations_check',
    'declarations_check.cpp',
    cpp_args: neuware_headers + '-Wno-deprecated-declarations',
    implicit_include_directories: false,
    include_directories: root_include,
  )
endif
