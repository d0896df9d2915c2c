# It needs no SDK: Huawei's libraries are opened at run time.
have_ascend = get_option('ascend').allowed()
if not have_ascend
  subdir_done()
endif

ascend_module = shared_module(
  'tenon_ascend',
  'attention.cpp',
  'conversions.cpp',
  'device.cpp',
  'driver.cpp',
  'elementwise.cpp',
  'libraries.cpp',
  'movement.cpp',
  'products.cpp',
  'recipe.cpp',
  'reductions.cpp',
  'value.cpp',
  'windows.cpp',
  implicit_include_directories: false,
  dependencies: vendor_driver_dep,
  install: true,
  install_dir: driver_install_dir,
)
configure_file(input: 'ascend.toml', output: '@PLAINNAME@', copy: true, install_dir: driver_install_dir)
driver_modules += ascend_module

# The check needs CANN 8.1 or later, whose headers have all that the driver can use.
cann_headers = ['-idirafter/usr/local/Ascend/ascend-toolkit/latest/include']
if cxx.has_header('aclnnop/aclnn_cumprod.h', args: cann_headers)
  if cxx.has_header_symbol('acl/acl_rt.h', 'aclrtPointerGetAttributes', args: cann_headers)
    static_library(
      'ascend_declarations_check',
      'declarations_check.cpp',
      cpp_args: cann_headers,
      implicit_include_directories: false,
      include_directories: root_include,
    )
  endif
endif
