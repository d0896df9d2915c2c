fuzz_deps = [
  tenon_model_dep,
  schema_reader_dep,
  seeded_checkpoint_dep,
  vendor_support_dep,
  toml_dep,
]
# The targets spend their time in the libraries, and are quicker to compile without optimisation.
fuzz_targets = static_library(
  'fuzz_targets',
  'calls_target.cpp',
  'checkpoint_target.cpp',
  'graph_calls.cpp',
  'mutations.cpp',
  'onnx_fields.cpp',
  'onnx_mutations.cpp',
  'onnx_notation.cpp',
  'onnx_target.cpp',
  'small_files_target.cpp',
  'target.cpp',
  custom_target(
    input: 'onnx_seeds.txt',
    output: 'onnx_seed_files.cpp',
    command: [embed, '@OUTPUT@', 'tenon::fuzz', 'onnx_seed_files', '@INPUT@'],
  ),
  cpp_args: '-Og',
  link_with: [npy_library, conformance_policy],
  dependencies: fuzz_deps,
  override_options: ['unity_size=16'],
)

fuzz_seeded = executable(
  'fuzz_seeded',
  'seeded_main.cpp',
  cpp_args: '-Og',
  link_with: fuzz_targets,
  dependencies: fuzz_deps,
)
foreach target, count : {'onnx': '10000', 'checkpoint': '3000', 'small_files': '5000', 'calls': '8000'}
  test('fuzz ' + target, fuzz_seeded, args: [target, count], depends: driver_modules, timeout: 120)
endforeach

limit_tests = executable(
  'limit_tests',
  'faults_test.cpp',
  'limits_test.cpp',
  link_with: fuzz_targets,
  dependencies: [fuzz_deps, test_dep],
)
test('limits', limit_tests, args: '--test-suite-exclude=full', depends: driver_modules, timeout: 120)
test(
  'a selection of no case fails',
  find_program('sh'),
  args: ['-c', '"$0" --test-case=absent; test $? = 1', limit_tests],
)
test('limit of nodes', limit_tests, args: '--test-suite=full', suite: 'full', timeout: 300)

# `./dev test full fuzz` makes such a build.
if '-fsanitize=fuzzer-no-link' in get_option('cpp_args')
  executable(
    'fuzz_guided',
    'libfuzzer_main.cpp',
    link_args: '-fsanitize=fuzzer',
    link_with: fuzz_targets,
    dependencies: fuzz_deps,
  )
endif
