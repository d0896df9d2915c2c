# Linked whole into the double of each vendor's libraries, which exports what control.h declares.
vendor_double_dep = declare_dependency(
  link_whole: static_library(
    'vendor_double',
    'machine.cpp',
    'memory.cpp',
    'tensors.cpp',
    implicit_include_directories: false,
    dependencies: reference_dep,
  ),
  dependencies: [reference_dep, threads_dep],
)

without_symbols = [python, files('without_symbols.py'), '@INPUT@', '@OUTPUT@']
