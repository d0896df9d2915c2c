# The build tree holds a whole package, so that PYTHONPATH=build/bindings/python imports it.
python_sources = files(
  '__init__.py',
  '_adapters.py',
  '_command.py',
  '_communicator.py',
  '_device.py',
  '_dtypes.py',
  '_errors.py',
  '_graph.py',
  '_hub.py',
  '_language_model.py',
  '_libraries.py',
  '_logs.py',
  '_native.pyi',
  '_operator.py',
  '_operator_cache.py',
  '_ranks.py',
  '_schemas.py',
  '_session.py',
  '_storage.py',
  '_tensor.py',
  '_text.py',
  'generate.py',
  'onnx_backend.py',
  'ops.py',
  'py.typed',
)
interpreter.install_sources(python_sources, subdir: 'tenon')
foreach source : python_sources
  fs.copyfile(source)
endforeach

custom_target(
  output: 'ops.pyi',
  input: schema_files,
  command: [interpreter, files('../../../tools/describe_operators.py'), 'stubs', '@OUTPUT@', '@INPUT@'],
  install: true,
  install_dir: interpreter.get_install_dir() / 'tenon',
  install_tag: 'python-runtime',
)

interpreter.extension_module(
  '_native',
  native_sources,
  include_directories: root_include,
  cpp_args: version_definition,
  dependencies: [nanobind_dep, tenon_cpp_dep, tenon_model_dep],
  subdir: 'tenon',
  install: true,
  install_rpath: '$ORIGIN' / fs.relative_to(library_dir, python_install_dir / 'tenon'),
)

subdir('mindspore')
subdir('torch')
subdir('paddle')
