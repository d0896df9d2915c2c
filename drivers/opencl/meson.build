# Only the headers are needed: the ICD loader is opened at run time.
have_opencl = cxx.has_header('CL/cl.h', required: get_option('opencl'))
if not have_opencl
  subdir_done()
endif

opencl_version_dep = declare_dependency(compile_args: '-DCL_TARGET_OPENCL_VERSION=120')

opencl_module = shared_module(
  'tenon_opencl',
  'api.cpp',
  'device.cpp',
  'driver.cpp',
  'kernels.cpp',
  'memory.cpp',
  'streams.cpp',
  custom_target(
    input: meson.project_source_root() / 'kernels/primitives/targets/opencl.h',
    output: 'target_header.cpp',
    command: [embed, '@OUTPUT@', 'tenon::opencl', 'target_header', '@INPUT@'],
  ),
  implicit_include_directories: false,
  dependencies: [vendor_support_dep, opencl_version_dep],
  install: true,
  install_dir: driver_install_dir,
)
configure_file(input: 'opencl.toml', output: '@PLAINNAME@', copy: true, install_dir: driver_install_dir)
driver_modules += opencl_module
