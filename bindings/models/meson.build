subdir('onnx')

libtenon_model = shared_library(
  'tenon_model',
  'boundary.cpp',
  'c_api.cpp',
  'checkpoint.cpp',
  'config.cpp',
  'decoder_graph.cpp',
  'folder.cpp',
  'foreign_files.cpp',
  'json.cpp',
  'mapping.cpp',
  'model.cpp',
  'options.cpp',
  'quantization.cpp',
  'rotary.cpp',
  'safetensors.cpp',
  'sampler.cpp',
  'sequence.cpp',
  'share.cpp',
  'stored_constant.cpp',
  'weights.cpp',
  include_directories: root_include,
  dependencies: [tenon_cpp_dep, fmt_dep, json_dep, threads_dep],
  link_whole: onnx_importer,
  # A thread that ends calls into the library to free its last answer, even after a dlclose.
  link_args: ['-Wl,-z,nodelete', '-Wl,--version-script=' + symbols_folder / 'tenon_model.map'],
  link_depends: symbols_folder / 'tenon_model.map',
  soversion: 1,
  install: true,
  install_rpath: '$ORIGIN',
)
tenon_model_dep = declare_dependency(link_with: libtenon_model, dependencies: tenon_dep)
