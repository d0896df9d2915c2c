# A library, so that test drivers can wrap the same loops.
reference_dep = declare_dependency(
  link_with: static_library(
    'reference',
    'arithmetic.cpp',
    'driver.cpp',
    'element.cpp',
    'plan.cpp',
    'tensor.cpp',
    'operators/activations.cpp',
    'operators/attention.cpp',
    'operators/binary.cpp',
    'operators/convolution.cpp',
    'operators/generation.cpp',
    'operators/gradients.cpp',
    'operators/indexing.cpp',
    'operators/losses.cpp',
    'operators/matmul.cpp',
    'operators/movement.cpp',
    'operators/normalization.cpp',
    'operators/optimizers.cpp',
    'operators/reductions.cpp',
    'operators/unary.cpp',
    'operators/window_gradients.cpp',
    # Sums must not depend on whether the host fuses a multiplication and an addition.
    cpp_args: '-ffp-contract=off',
    dependencies: host_memory_dep,
  ),
  dependencies: host_memory_dep,
)

reference_module = shared_module(
  'tenon_reference',
  'entry.cpp',
  dependencies: reference_dep,
  install: true,
  install_dir: driver_install_dir,
)
driver_modules += reference_module

configure_file(
  input: 'reference.toml',
  output: '@PLAINNAME@',
  copy: true,
  install_dir: driver_install_dir,
)
