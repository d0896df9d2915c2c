# Linked whole into the double of each vendor's libraries, which exports what control.h declares.
vendor_double_dep = declare_dependency(
  link_whole: static_library(
    'vendor_double',
    'machine.cpp',
    'memory.cpp',
    'plain_runtime.cpp',
    'tensors.cpp',
    implicit_include_directories: false,
    dependencies: reference_dep,
  ),
  dependencies: [reference_dep, threads_dep],
)

without_symbols = [python, files('without_symbols.py'), '@INPUT@', '@OUTPUT@']

# The cases for any driver whose double has a plain runtime. TENON_DEVICE names it.
plain_driver_test_dep = declare_dependency(
  link_whole: static_library(
    'plain_driver_test',
    'plain_driver_test.cpp',
    implicit_include_directories: false,
    dependencies: [test_dep, tenon_cpp_dep],
  ),
  dependencies: [test_dep, tenon_cpp_dep, vendor_support_dep],
)

# For any vendor's driver, whose module TENON_TEST_MODULE names. It borrows the kit's cases.
operators_on_threads_test = disabler()
if not is_disabler(conformance)
  operators_on_threads_test = executable(
    'operators_on_threads_test',
    'operators_on_threads_test.cpp',
    link_with: conformance_library,
    dependencies: [test_dep, conformance_deps, vendor_support_dep],
    override_options: ['optimization=0'],
  )
endif
