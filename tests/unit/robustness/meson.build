# Linked as C, since the version script of C++ links would hide the program's operator new.
robustness_test = executable(
  'robustness_test',
  'allocation_test.cpp',
  'endurance_test.cpp',
  'heap.cpp',
  'scenarios.cpp',
  link_language: 'c',
  link_args: ['-lstdc++', '-lm'],
  dependencies: [hal_test_dep, seeded_checkpoint_dep, tenon_model_dep],
)

foreach name, file : {'failing allocations': '*allocation_test*', 'endurance': '*endurance_test*'}
  arguments = ['--source-file=' + file]
  test(name, robustness_test, args: arguments, depends: hal_test_needs, timeout: 240)
  test(
    name + ' in full',
    robustness_test,
    args: arguments,
    env: {'TENON_ALLOCATION_STEP': '1', 'TENON_LAUNCHES': '1000000'},
    depends: hal_test_needs,
    suite: 'full',
    timeout: 7200,
  )
endforeach
