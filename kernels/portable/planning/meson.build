portable_planner_dep = declare_dependency(
  link_with: static_library(
    'portable_planner',
    'attention.cpp',
    'axis.cpp',
    'elementwise.cpp',
    'fused.cpp',
    'fused_source.cpp',
    'indexing.cpp',
    'matmul.cpp',
    'planner.cpp',
    'sliding.cpp',
    'space.cpp',
    'tile_program.cpp',
    dependencies: [kernels_dep, fmt_dep],
  ),
  dependencies: kernels_dep,
)

portable_text_dep = declare_dependency(
  link_with: static_library(
    'portable_text',
    'text.cpp',
    custom_target(
      input: primitives_text + portable_text,
      output: 'embedded_text.cpp',
      command: embed + ['@OUTPUT@', 'tenon::portable', 'embedded_text', '@INPUT@'],
    ),
    dependencies: kernels_dep,
  ),
  dependencies: kernels_dep,
)
