# It needs no SDK: Kunlunxin's libraries are opened at run time.
have_kunlun = get_option('kunlun').allowed()
if not have_kunlun
  subdir_done()
endif

kunlun_module = shared_module(
  'tenon_kunlun',
  'device.cpp',
  'driver.cpp',
  'libraries.cpp',
  'plans.cpp',
  implicit_include_directories: false,
  dependencies: vendor_driver_dep,
  install: true,
  install_dir: driver_install_dir,
)
configure_file(input: 'kunlun.toml', output: '@PLAINNAME@', copy: true, install_dir: driver_install_dir)
driver_modules += kunlun_module

kunlun_check = ['-idirafter', '/usr/local/xre/include', '-idirafter', '/usr/local/xhpc/xblas/include']
if cxx.has_header_symbol('xpu/runtime.h', 'xpu_host_alloc', args: kunlun_check)
  if cxx.has_header_symbol('xpu/runtime.h', 'xpu_memcpy_async', args: kunlun_check)
    kunlun_check += '-DHAVE_ASYNCHRONOUS_COPIES'
  endif
  if cxx.check_header('cublas_v2.h', args: kunlun_check)
    kunlun_check += '-DHAVE_XBLAS'
  endif
  static_library(
    'kunlun_declarations_check',
    'declarations_check.cpp',
    cpp_args: kunlun_check,
    implicit_include_directories: false,
    include_directories: root_include,
  )
endif
