# Each kernel, and the numbers that it is built for. A variant is named as in "matmul_f32".
portable_variants = {
  'attention': ['f32', 'f64'],
  'cast': ['f32', 'f64'],
  'convolution': ['f32', 'f64'],
  'elementwise': ['f32', 'f64', 'i64', 'u64'],
  'fused': ['f32'],
  'gather': ['i64'],
  'matmul': ['f32', 'f64', 'i64'],
  'normalize': ['f32', 'f64'],
  'pool': ['f32', 'f64'],
  'quantized': ['f32'],
  'random': ['i64'],
  'reduce': ['f32', 'f64', 'i64', 'u64'],
  'rotary': ['f32', 'f64'],
  'scan': ['f32', 'f64', 'i64'],
  'scatter': ['f32', 'f64', 'i64'],
  'search': ['i64'],
  'sort': ['i64'],
}

shared_headers = [
  'activation.h',
  'arguments.h',
  'functions.h',
  'indices.h',
  'keys.h',
  'lines.h',
  'sliding.h',
]

portable_text = files(shared_headers, 'fused_arguments.h', 'operations.h', 'sweeps.h')
foreach kernel, numbers : portable_variants
  portable_text += files(kernel + '.h')
endforeach
install_data(portable_text, install_dir: kernel_install_dir / 'portable')

# To build every variant ahead of time, and get the find_built_kernel of built_kernel.h:
#
#   static_library(
#     'my_kernels',
#     portable_sources,
#     cpp_args: portable_args + '-DTN_TARGET_HEADER="path/from/the/root.h"',
#     dependencies: kernels_dep,
#     override_options: ['unity=off'],
#   )
portable_sources = files('ahead_of_time/find.cpp')
variant_list = []
foreach number : ['f32', 'f64', 'i64', 'u64']
  includes = ['#include "kernels/primitives/primitives.h"']
  foreach header : shared_headers
    includes += f'#include "kernels/portable/@header@"'
  endforeach
  exports = []
  foreach kernel, numbers : portable_variants
    if number in numbers
      variant = f'@kernel@_@number@'
      includes += [f'namespace @variant@_text {', f'#include "kernels/portable/@kernel@.h"', '}']
      exports += f'EXPORT_VARIANT(@variant@)'
      variant_list += f'ACTION(@variant@)'
    endif
  endforeach
  portable_sources += configure_file(
    input: 'ahead_of_time/kernels.cpp.in',
    output: f'kernels_@number@.cpp',
    configuration: {
      'NUMBER': number.to_upper(),
      'INCLUDES': '\n'.join(includes),
      'EXPORTS': '\n'.join(exports),
    },
  )
endforeach
configure_file(
  input: 'variants.h.in',
  output: 'variants.h',
  configuration: {'VARIANTS': ' '.join(variant_list)},
  install_dir: kernel_install_dir / 'portable',
)

# None of these changes a result. They let loops of unknown length, with conditions, vectorise.
portable_args = cxx.get_supported_arguments(
  '-fno-math-errno',
  '-fno-trapping-math',
  '-ftree-vectorize',
  '-fvect-cost-model=dynamic',
)

host_kernels_dep = declare_dependency(
  link_with: static_library(
    'host_kernels',
    portable_sources,
    cpp_args: portable_args + '-DTN_TARGET_HEADER="kernels/primitives/targets/host.h"',
    dependencies: kernels_dep,
    override_options: ['unity=off'],
  ),
  dependencies: kernels_dep,
)

subdir('planning')
