# The text is installed for vendors who compile it themselves, and keeps its include paths.
kernel_install_dir = get_option('datadir') / 'tenon' / 'kernels'

primitives_text = files(
  'compute.h',
  'direct_transfers.h',
  'layout.h',
  'memory.h',
  'numbers.h',
  'primitives.h',
  'steps.h',
  'tiles.h',
  'window.h',
)
install_data(primitives_text, 'built_kernel.h', install_dir: kernel_install_dir / 'primitives')
install_subdir('targets', install_dir: kernel_install_dir / 'primitives')
