# Only the headers are needed: the ICD loader is opened at run time.
have_opencl = get_option('opencl').require(
  cxx.has_header('CL/cl.h'),
  error_message: 'it needs the package ocl-icd-opencl-dev',
).allowed()
if not have_opencl
  subdir_done()
endif

opencl_version_dep = declare_dependency(compile_args: '-DCL_TARGET_OPENCL_VERSION=120')

# All but the target's header, so that a test can give it that of an earlier release.
opencl_library = static_library(
  'opencl',
  'api.cpp',
  'device.cpp',
  'driver.cpp',
  'kernels.cpp',
  'memory.cpp',
  'streams.cpp',
  implicit_include_directories: false,
  dependencies: [vendor_support_dep, opencl_version_dep],
)

opencl_module = shared_module(
  'tenon_opencl',
  custom_target(
    input: meson.project_source_root() / 'kernels/primitives/targets/opencl.h',
    output: 'target_header.cpp',
    command: [embed, '@OUTPUT@', 'tenon::opencl', 'target_header', '@INPUT@'],
  ),
  link_whole: opencl_library,
  dependencies: vendor_support_dep,
  install: true,
  install_dir: driver_install_dir,
)
configure_file(input: 'opencl.toml', output: '@PLAINNAME@', copy: true, install_dir: driver_install_dir)
driver_modules += opencl_module
