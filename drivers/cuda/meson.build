# It needs no toolkit: NVIDIA's libraries are opened at run time.
have_cuda = get_option('cuda').allowed()
if not have_cuda
  subdir_done()
endif

cuda_module = shared_module(
  'tenon_cuda',
  'collectives.cpp',
  'compiler.cpp',
  'device.cpp',
  'driver.cpp',
  'kernels.cpp',
  'libraries.cpp',
  'matmul.cpp',
  'streams.cpp',
  custom_target(
    input: meson.project_source_root() / 'kernels/primitives/targets/cuda.h',
    output: 'target_header.cpp',
    command: [embed, '@OUTPUT@', 'tenon::cuda', 'target_header', '@INPUT@'],
  ),
  implicit_include_directories: false,
  dependencies: vendor_driver_dep,
  install: true,
  install_dir: driver_install_dir,
)
configure_file(input: 'cuda.toml', output: '@PLAINNAME@', copy: true, install_dir: driver_install_dir)
driver_modules += cuda_module

cuda_headers = ['-idirafter', '/usr/local/cuda/include']
if cxx.has_header_symbol('cublasLt.h', 'cublasLtGetStatusName', args: cuda_headers)
  if cxx.has_header('cuda.h', args: cuda_headers) and cxx.has_header('nvrtc.h', args: cuda_headers)
    static_library(
      'cuda_declarations_check',
      'declarations_check.cpp',
      cpp_args: cuda_headers,
      implicit_include_directories: false,
      include_directories: root_include,
    )
  endif
endif
