# Header-only helpers for every kernel that runs on the host.
kernels_dep = declare_dependency(include_directories: root_include, dependencies: api_dep)

subdir('cpu')
subdir('primitives')
subdir('portable')
