sim_streams_dep = declare_dependency(
  link_with: static_library('sim_streams', 'streams.cpp', dependencies: driver_common_dep),
  dependencies: [driver_common_dep, threads_dep],
)

sim_profiles = ['generic', 'ascend', 'cambricon', 'kunlun']
sim_profile_files = []
foreach profile : sim_profiles
  sim_profile_files += files('profiles' / profile + '.toml')
endforeach

sim_module = shared_module(
  'tenon_sim',
  'device.cpp',
  'driver.cpp',
  'events.cpp',
  'ledger.cpp',
  'memory.cpp',
  'options.cpp',
  'profile.cpp',
  custom_target(
    input: sim_profile_files,
    output: 'built_in_profiles.cpp',
    command: [embed, '@OUTPUT@', 'tenon::sim', 'built_in_profiles', '@INPUT@'],
  ),
  # This folder's memory.h must not hide the C library's.
  implicit_include_directories: false,
  dependencies: [sim_streams_dep, toml_dep],
  install: true,
  install_dir: driver_install_dir,
)
configure_file(input: 'sim.toml', output: 'sim.toml', copy: true, install_dir: driver_install_dir)
driver_modules += sim_module
