emulator_compiler = cxx.cmd_array() + [
  '-std=c++20 -O1 -w -shared -fPIC -fvisibility=hidden -fno-strict-aliasing',
]

cuda_double = shared_library(
  'cuda_double',
  'cublaslt.cpp',
  'devices.cpp',
  'machine.cpp',
  'modules.cpp',
  'nccl.cpp',
  'nvrtc.cpp',
  'streams.cpp',
  cpp_args: [
    '-DEMULATOR_COMPILER="@0@"'.format(' '.join(emulator_compiler)),
    '-DEMULATOR_HEADER="@0@"'.format(meson.current_source_dir() / 'emulator.h'),
  ],
  implicit_include_directories: false,
  dependencies: [vendor_double_dep, fmt_dep, dependency('dl')],
)
