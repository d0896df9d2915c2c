# The C++ half of tenon.mindspore. It is linked in bindings/python/tenon/mindspore.
mindspore_version = ''
if get_option('mindspore').disabled()
  subdir_done()
endif

# Importing MindSpore takes seconds, so this asks its metadata.
mindspore_query = run_command(
  framework_pythons['mindspore'],
  '-c',
  '''
from importlib.metadata import distribution
found = distribution("mindspore")
print(found.locate_file("mindspore"), found.version, sep="\n")
''',
  check: false,
)
mindspore_option = get_option('mindspore').require(
  mindspore_query.returncode() == 0,
  error_message: 'MindSpore is not installed',
)
if not mindspore_option.allowed()
  subdir_done()
endif

mindspore_facts = mindspore_query.stdout().split('\n')
mindspore_folder = mindspore_facts[0]
mindspore_option = mindspore_option.require(
  mindspore_facts[1].version_compare('>=2.10'),
  error_message: 'it needs MindSpore 2.10 or later, and found ' + mindspore_facts[1],
).require(
  cxx.get_id() == 'gcc',
  error_message: 'it needs GCC, since Clang refuses the headers of MindSpore in C++20',
)
if not mindspore_option.allowed()
  subdir_done()
endif
mindspore_version = mindspore_facts[1]

# MindSpore has the std::string of before C++11, and so must all that is linked with the plug-in.
mindspore_abi = ['-D_GLIBCXX_USE_CXX11_ABI=0']
mindspore_arguments = mindspore_abi + ['-DENABLE_FAST_HASH_TABLE=1', '-DNDEBUG']
foreach folder : [
  '',
  'third_party',
  'third_party/robin_hood_hashing',
  'mindspore/ccsrc',
  'mindspore/ccsrc/include',
  'mindspore/core/include',
  'mindspore/core/mindrt',
  'mindspore/core/mindrt/include',
  'mindspore/ops',
  'mindspore/ops/include',
]
  mindspore_arguments += '-isystem' + mindspore_folder / 'include' / folder
endforeach

# Only these sources see MindSpore's headers.
# Python has loaded the libraries before the plug-in, so it needs no path to them.
mindspore_dep = declare_dependency(
  compile_args: mindspore_abi,
  link_with: static_library(
    'mindspore_kernel',
    'arguments.cpp',
    'framework.cpp',
    'kernel.cpp',
    'signatures.cpp',
    cpp_args: mindspore_arguments,
    include_directories: root_include,
    dependencies: tenon_cpp_dep,
    build_by_default: false,
  ),
  link_args: [
    '-L' + mindspore_folder / 'lib',
    '-L' + mindspore_folder / 'lib/plugin',
    '-lmindspore_core',
    '-lmindspore_hardware_abstract',
    '-lmindspore_ops_cpu',
  ],
  include_directories: root_include,
  dependencies: tenon_cpp_dep,
)

mindspore_sources = adapter_sources + files(
  'call.cpp',
  'entry.cpp',
  'executor.cpp',
  'rules/convolutions.cpp',
  'rules/elementwise.cpp',
  'rules/indexing.cpp',
  'rules/losses.cpp',
  'rules/matrices.cpp',
  'rules/normalization.cpp',
  'rules/optimizers.cpp',
  'rules/pools.cpp',
  'rules/reductions.cpp',
  'rules/settings.cpp',
  'rules/table.cpp',
)
