# The plug-in of tenon.paddle. It is linked in bindings/python/tenon/paddle, beside the Python half.
paddle_dep = dependency('', required: false)
if get_option('paddle').disabled()
  subdir_done()
endif

paddle_facts = run_command(
  framework_pythons['paddle'],
  files('../python/tenon/paddle/_release.py'),
  check: true,
).stdout().strip().split('\n')
paddle_folder = paddle_facts[0]
paddle_release = paddle_facts[-1]
oldest_paddle = '3.3'
paddle_option = get_option('paddle').require(
  paddle_folder != '' and paddle_release.split('+')[0].version_compare('>=' + oldest_paddle),
  error_message: 'it needs Paddle @0@ or later, and found @1@'.format(
    oldest_paddle,
    paddle_folder != '' ? paddle_release : 'none',
  ),
)
if not paddle_option.allowed()
  subdir_done()
endif

# Python has loaded the libraries before the plug-in, so it needs no path to them.
paddle_dep = declare_dependency(
  compile_args: [
    '-isystem' + paddle_folder / 'include',
    '-DPADDLE_WITH_CUSTOM_DEVICE',
    '-DPADDLE_WITH_CUSTOM_KERNEL',
    '-DNDEBUG',
  ],
  link_args: ['-L' + paddle_folder / 'libs', '-lcommon', '-lphi_core'],
)

paddle_sources = files(
  'call.cpp',
  'devices.cpp',
  'errors.cpp',
  'kernel.cpp',
  'memory.cpp',
  'plugin.cpp',
  'trace.cpp',
  'kernels/activations.cpp',
  'kernels/arithmetic.cpp',
  'kernels/comparisons.cpp',
  'kernels/convolution.cpp',
  'kernels/creation.cpp',
  'kernels/formulas.cpp',
  'kernels/functions.cpp',
  'kernels/indexing.cpp',
  'kernels/losses.cpp',
  'kernels/movement.cpp',
  'kernels/normalization.cpp',
  'kernels/optimizers.cpp',
  'kernels/pooling.cpp',
  'kernels/products.cpp',
  'kernels/random.cpp',
  'kernels/reductions.cpp',
  'kernels/resampling.cpp',
  'kernels/sized_by_data.cpp',
  'kernels/slicing.cpp',
  'kernels/subscripts.cpp',
)
