# Apart from the program, so that the fuzz targets can link it.
npy_library = static_library(
  'npy',
  'npy.cpp',
  'output.cpp',
  'tensor.cpp',
  include_directories: root_include,
  dependencies: [tenon_cpp_dep, fmt_dep, json_dep],
  override_options: ['optimization=1'],
)

executable(
  'tenon-onnx',
  'bench.cpp',
  'compare.cpp',
  'divergence.cpp',
  'explain.cpp',
  'inputs.cpp',
  'main.cpp',
  'run.cpp',
  'seeding.cpp',
  'session.cpp',
  link_with: npy_library,
  include_directories: root_include,
  dependencies: [tenon_cpp_dep, tenon_model_dep, console_dep, cli11_dep, json_dep],
  # The libraries do the work, and CLI11 and the JSON library are slow to optimise.
  override_options: ['optimization=1', 'unity_size=9'],
  install: true,
  install_dir: programs_dir,
  install_rpath: programs_rpath,
)
