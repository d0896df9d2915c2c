sim_streams_dep = declare_dependency(
  link_with: static_library('sim_streams', 'streams.cpp', dependencies: driver_common_dep),
  dependencies: [driver_common_dep, threads_dep],
)

sim_profiles = ['generic', 'ascend', 'cambricon', 'kunlun']
sim_profile_files = []
foreach profile : sim_profiles
  sim_profile_files += files('profiles' / profile + '.toml')
endforeach

sim_core_dep = declare_dependency(
  link_with: static_library(
    'sim_core',
    'core.cpp',
    cpp_args: portable_args,
    dependencies: driver_common_dep,
  ),
  dependencies: driver_common_dep,
)

sim_kernels = static_library(
  'sim_kernels',
  portable_sources,
  cpp_args: portable_args + '-DTN_TARGET_HEADER="drivers/sim/primitives.h"',
  override_options: ['unity=off'],
  dependencies: kernels_dep,
)

sim_module = shared_module(
  'tenon_sim',
  'constants.cpp',
  'device.cpp',
  'driver.cpp',
  'events.cpp',
  'kernels.cpp',
  'ledger.cpp',
  'library.cpp',
  'memory.cpp',
  'options.cpp',
  'packing.cpp',
  'plans.cpp',
  'profile.cpp',
  'subgraphs.cpp',
  custom_target(
    input: sim_profile_files,
    output: 'built_in_profiles.cpp',
    command: [embed, '@OUTPUT@', 'tenon::sim', 'built_in_profiles', '@INPUT@'],
  ),
  link_with: sim_kernels,
  dependencies: [sim_core_dep, sim_streams_dep, portable_planner_dep, toml_dep],
  install: true,
  install_dir: driver_install_dir,
)
configure_file(input: 'sim.toml', output: 'sim.toml', copy: true, install_dir: driver_install_dir)
driver_modules += sim_module
