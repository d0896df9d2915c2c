# The C++ half of tenon.torch. It is linked in bindings/python/tenon/torch, beside the other half.
torch_dep = dependency('', required: false)
if get_option('torch').disabled()
  subdir_done()
endif

torch_query = run_command(
  framework_pythons['torch'],
  '-c',
  'import torch; print(torch.__path__[0], torch.__version__, sep="\\n")',
  check: false,
)
torch_option = get_option('torch').require(
  torch_query.returncode() == 0,
  error_message: 'PyTorch cannot be imported: ' + torch_query.stderr().strip().split('\n')[-1],
)
if not torch_option.allowed()
  subdir_done()
endif

torch_facts = torch_query.stdout().split('\n')
torch_folder = torch_facts[0]
torch_version = torch_facts[1]
oldest_torch = '2.16'
torch_option = torch_option.require(
  torch_version.version_compare('>=' + oldest_torch),
  error_message: 'it needs PyTorch @0@ or later, and found @1@'.format(oldest_torch, torch_version),
)
if not torch_option.allowed()
  subdir_done()
endif

# Python has loaded the libraries before the extension, so it needs no path to them.
torch_dep = declare_dependency(
  compile_args: [
    '-isystem' + torch_folder / 'include',
    '-isystem' + torch_folder / 'include/torch/csrc/api/include',
    '-DNDEBUG',
  ],
  link_args: ['-L' + torch_folder / 'lib', '-lc10', '-ltorch_cpu', '-ltorch_python'],
)

torch_sources = files(
  'accelerator.cpp',
  'allocator.cpp',
  'call.cpp',
  'copies.cpp',
  'devices.cpp',
  'dispatch.cpp',
  'generator.cpp',
  'program.cpp',
  'attention_choice.cpp',
  'autocast.cpp',
  'module.cpp',
  'tensors.cpp',
  'collectives.cpp',
)
