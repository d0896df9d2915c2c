# The kit is a subcommand of `tenon`. Without it, the tests that run it are left out.
if not cli11_dep.found()
  conformance = disabler()
  subdir_done()
endif

conformance_deps = [
  tenon_cpp_dep,
  console_dep,
  schema_reader_dep,
  fmt_dep,
  toml_dep,
  threads_dep,
  json_dep,
]

conformance_files = custom_target(
  input: ['profiles.toml', 'reports/report.css'],
  output: 'embedded_files.cpp',
  command: [embed, '@OUTPUT@', 'tenon::conformance', 'embedded_files', '@INPUT@'],
)

conformance_collectives = static_library(
  'conformance_collectives',
  'collectives/cases.cpp',
  'collectives/contexts.cpp',
  'collectives/job.cpp',
  'collectives/rank.cpp',
  'collectives/values.cpp',
  include_directories: root_include,
  dependencies: conformance_deps,
)

# Apart from the cases, so that the fuzz targets can link it alone.
conformance_policy = static_library(
  'conformance_policy',
  conformance_files,
  'runner/policy.cpp',
  'runner/selection.cpp',
  include_directories: root_include,
  dependencies: conformance_deps,
)

conformance_library = static_library(
  'conformance',
  'case.cpp',
  'data/layout.cpp',
  'data/patterns.cpp',
  'data/tensor.cpp',
  'models/cases.cpp',
  'models/network.cpp',
  'models/resnet.cpp',
  'models/transformers.cpp',
  'operators/cases.cpp',
  'operators/execution.cpp',
  'operators/inputs.cpp',
  'operators/large.cpp',
  'operators/shapes.cpp',
  'operators/tolerance.cpp',
  'operators/trial.cpp',
  'reports/console.cpp',
  'reports/html.cpp',
  'reports/json.cpp',
  'reports/junit.cpp',
  'reports/report.cpp',
  'runner/child.cpp',
  'runner/runner.cpp',
  'runtime/bench.cpp',
  'runtime/copies.cpp',
  'runtime/errors.cpp',
  'runtime/launches.cpp',
  'runtime/memory.cpp',
  'runtime/ordering.cpp',
  'runtime/teardown.cpp',
  link_whole: [conformance_collectives, conformance_policy],
  include_directories: root_include,
  dependencies: conformance_deps,
)

# The kit is part of the SDK, so it is built whether or not the tests are.
conformance = executable(
  'tenon-conformance',
  'command_line.cpp',
  'main.cpp',
  link_with: conformance_library,
  dependencies: [conformance_deps, cli11_dep],
  install: true,
  install_dir: programs_dir,
  install_rpath: programs_rpath,
)
