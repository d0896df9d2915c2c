# The system's oneTBB is not instrumented, so a thread sanitizer would take the passing of its tasks
# between threads for races.
cpu_arena_library = static_library(
  'cpu_arena',
  'arena.cpp',
  cpp_args: '-fno-sanitize=thread',
  include_directories: root_include,
  dependencies: tbb_dep,
)

# Apart from the module, so that the unit tests can link it.
cpu_threads_dep = declare_dependency(
  link_with: static_library(
    'cpu_threads',
    files('processors.cpp', 'team.cpp'),
    include_directories: root_include,
    link_with: cpu_arena_library,
    dependencies: threads_dep,
  ),
  include_directories: root_include,
  dependencies: tbb_dep,
)

cpu_module = shared_module(
  'tenon_cpu',
  files(
    'attention.cpp',
    'attention_few.cpp',
    'attention_many.cpp',
    'batch_norm.cpp',
    'channel_grid.cpp',
    'device.cpp',
    'driver.cpp',
    'filters.cpp',
    'gradients.cpp',
    'matmul.cpp',
    'movement.cpp',
    'optimizers.cpp',
    'packing.cpp',
    'portable.cpp',
    'quantized.cpp',
    'random.cpp',
    'rotary.cpp',
    'tile_call.cpp',
    'tile_operators.cpp',
    'tile_plan.cpp',
    'tile_routine.cpp',
    'widening.cpp',
    'windows.cpp',
    'windows_channelwise.cpp',
    'windows_direct.cpp',
    'windows_maxima.cpp',
    'windows_tapwise.cpp',
    'windows_weight_gradient.cpp',
    'windows_winograd.cpp',
  ),
  dependencies: [
    host_memory_dep,
    cpu_kernels_dep,
    cpu_threads_dep,
    host_kernels_dep,
    portable_planner_dep,
  ],
  install: true,
  install_dir: driver_install_dir,
)
driver_modules += cpu_module

configure_file(input: 'cpu.toml', output: 'cpu.toml', copy: true, install_dir: driver_install_dir)
