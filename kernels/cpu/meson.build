# The vector sources are compiled once for each instruction set; isa.cpp chooses at run time.
if host_machine.cpu_family() == 'x86_64'
  avx2_flags = ['-mavx2', '-mfma', '-mf16c']
  avx512_flags = avx2_flags + ['-mavx512f', '-mavx512bw', '-mavx512dq', '-mavx512vl']
  cpu_isa_flags = {
    'baseline': [],
    'avx2': avx2_flags,
    'avx512': avx512_flags,
    'avx512_vnni': avx512_flags + ['-mavx512vnni'],
  }
elif host_machine.cpu_family() == 'aarch64'
  cpu_isa_flags = {'neon': []}
else
  cpu_isa_flags = {'baseline': []}
endif

cpu_kernel_sources = files(
  'activation.cpp',
  'channels.cpp',
  'conversion.cpp',
  'elementwise.cpp',
  'gradients.cpp',
  'matrix.cpp',
  'matrix_panels.cpp',
  'optimizers.cpp',
  'quantized.cpp',
  'random.cpp',
  'rows.cpp',
  'tile.cpp',
  'window_gradients.cpp',
  'windows.cpp',
  'winograd.cpp',
)

cpu_isa_libraries = {}
foreach isa, flags : cpu_isa_flags
  cpu_isa_libraries += {
    isa: static_library(
      'cpu_kernels_' + isa,
      isa == 'avx512_vnni' ? files('quantized.cpp') : cpu_kernel_sources,
      # Contraction is what turns a * b + c into one instruction.
      cpp_args: flags + ['-DTENON_ISA=' + isa, '-ffp-contract=fast', '-fno-math-errno'],
      dependencies: kernels_dep,
      override_options: ['unity=off'],
    ),
  }
endforeach

cpu_kernel_libraries = [static_library('cpu_kernels', 'isa.cpp', dependencies: kernels_dep)]
foreach isa, library : cpu_isa_libraries
  cpu_kernel_libraries += library
endforeach
cpu_kernels_dep = declare_dependency(link_with: cpu_kernel_libraries, dependencies: kernels_dep)
