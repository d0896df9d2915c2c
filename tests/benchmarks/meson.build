benchmark_dep = declare_dependency(
  link_with: static_library(
    'benchmark_support',
    files('fresh_process.cpp', 'machine_limits.cpp', 'measure.cpp'),
    cpp_args: '-ffp-contract=fast',
    include_directories: root_include,
    dependencies: [fmt_dep, threads_dep],
  ),
  include_directories: root_include,
  dependencies: [tenon_cpp_dep, fmt_dep],
)

benchmark(
  'cpu matmul',
  executable('cpu_matmul', 'cpu_matmul.cpp', dependencies: [benchmark_dep, seeded_checkpoint_dep]),
  depends: driver_modules,
  timeout: 300,
)

benchmark(
  'cpu language models',
  executable(
    'cpu_language_models',
    files('cpu_language_models.cpp', 'loaded_model.cpp'),
    dependencies: [benchmark_dep, seeded_checkpoint_dep, tenon_model_dep],
  ),
  depends: driver_modules,
  timeout: 900,
)

stripped_libraries = []
foreach library : [libtenon, cpu_module]
  stripped_libraries += custom_target(
    input: library,
    output: 'lib@0@.stripped'.format(library.name()),
    command: [find_program('strip'), '-o', '@OUTPUT@', '@INPUT@'],
    build_by_default: true,
  )
endforeach
benchmark(
  'cpu footprint',
  executable('cpu_footprint', 'cpu_footprint.cpp', dependencies: benchmark_dep),
  args: stripped_libraries,
  depends: driver_modules,
  timeout: 120,
)

if have_mpi
  benchmark(
    'cpu all-reduce',
    mpirun,
    args: two_ranks + executable('cpu_all_reduce', 'cpu_all_reduce.cpp', dependencies: [benchmark_dep, mpi_dep]),
    depends: driver_modules,
    timeout: 300,
  )
endif

if have_opencl
  benchmark(
    'opencl matmul',
    executable(
      'opencl_matmul',
      'opencl_matmul.cpp',
      dependencies: [
        benchmark_dep,
        opencl_loader_dep,
        dependency('clblast', required: false, disabler: true),
      ],
    ),
    depends: driver_modules,
    timeout: 900,
  )
  benchmark(
    'opencl compilation',
    executable(
      'opencl_compilation',
      'opencl_compilation.cpp',
      dependencies: [benchmark_dep, seeded_checkpoint_dep, tenon_model_dep],
    ),
    depends: driver_modules,
    timeout: 900,
  )
endif

if interpreter.found()
  python_path = [
    meson.project_build_root() / 'bindings/python',
    meson.project_source_root() / 'tests',
  ]
  foreach name : ['fusion', 'models', 'loading', 'large graphs']
    benchmark(
      'onnx ' + name,
      interpreter,
      args: ['-u', files('onnx_sessions.py'), name],
      env: environment({'PYTHONPATH': python_path}),
      depends: driver_modules,
      timeout: 1800,
    )
  endforeach

  if have_mpi
    benchmark(
      'peers data parallel',
      mpirun,
      args: two_ranks + [interpreter.full_path(), '-u', files('data_parallel.py')],
      env: environment({'PYTHONPATH': python_path + (meson.project_source_root() / 'examples/training')}),
      depends: driver_modules,
      timeout: 600,
    )
  endif

  probes = shared_module('probes', 'peers/probes.cpp', dependencies: benchmark_dep)
  peers_environment = environment(
    {
      'PYTHONPATH': python_path + meson.current_source_dir(),
      'TENON_BUILD_DIR': meson.project_build_root(),
      'TENON_PROBES': probes.full_path(),
    },
  )
  # The chart comes last, and draws what the others have recorded.
  foreach name : ['onnx', 'llama', 'perplexity', 'operators', 'memory', 'growth', 'crowding', 'training', 'paddle', 'chart']
    benchmark(
      'peers ' + name,
      interpreter,
      args: ['-u', '-m', 'peers', name],
      env: peers_environment,
      depends: [driver_modules, probes],
      timeout: 3600,
    )
  endforeach
endif
