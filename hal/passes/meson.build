passes_library = static_library(
  'passes',
  'composites.cpp',
  'composites/activations.cpp',
  'composites/algebra.cpp',
  'composites/attention.cpp',
  'composites/heads.cpp',
  'composites/normalization.cpp',
  'composites/rotary.cpp',

  'epilogues.cpp',

  'fold.cpp',
  'fold_channels.cpp',

  'fused_node.cpp',
  'fusion.cpp',

  'graphviz.cpp',
  'identity.cpp',
  'magnitudes.cpp',
  'pipeline.cpp',
  'precision.cpp',
  'rewriter.cpp',
  'share.cpp',
  'simplify.cpp',

  'host_runs.cpp',
  'partition.cpp',
  'subgraphs.cpp',
  include_directories: root_include,
  dependencies: [api_dep, fmt_dep],
  # They run once for a graph, and -O2 takes half as long again to compile.
  override_options: ['optimization=1'],
)
