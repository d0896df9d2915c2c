cxx.has_header('protozero/pbf_reader.hpp', required: true)

subdir('operators')

onnx_importer = static_library(
  'onnx_importer',
  'agreement.cpp',
  'c_api.cpp',
  'compiler.cpp',
  'control_operators.cpp',
  'dim.cpp',
  'elements.cpp',
  'folding.cpp',
  'importer.cpp',
  'lowering.cpp',
  'node_order.cpp',
  'parser.cpp',
  'properties.cpp',
  'run.cpp',
  'selection_operators.cpp',
  'sequence_operators.cpp',
  'session.cpp',
  'shape_operators.cpp',
  'sizes.cpp',
  'support.cpp',
  'tensor.cpp',
  'trace.cpp',
  'trace_sequences.cpp',
  'weight_reader.cpp',
  onnx_operator_sources,
  include_directories: root_include,
  dependencies: [tenon_cpp_dep, fmt_dep, threads_dep],
  # It only describes graphs, so more would cost time to build and save none.
  override_options: ['optimization=1'],
)
