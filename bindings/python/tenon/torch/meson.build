# Without PyTorch the package is still there, to say how to build what it lacks.
torch_python_sources = files(
  '__init__.py',
  '_channel.py',
  '_compiler.py',
  '_device.py',
  '_distributed.py',
  '_eager.py',
  '_extension.pyi',
  '_fallback.py',
  '_installation.py',
  '_lanes.py',
  '_registration.py',
  '_segments.py',
  '_sized_by_data.py',
  '_storages.py',
  '_synchronized_batch_norm.py',
  '_table.py',
  '_terms.py',
  '_trace.py',
  '_transformer_layers.py',
)
interpreter.install_sources(torch_python_sources, subdir: 'tenon/torch')
foreach source : torch_python_sources
  fs.copyfile(source)
endforeach
subdir('_rules')

configure_file(
  input: '../built_for.txt.in',
  output: 'built_for.txt',
  configuration: {'VERSION': torch_dep.found() ? torch_version : ''},
  install_dir: interpreter.get_install_dir() / 'tenon/torch',
  install_tag: 'python-runtime',
)

if torch_dep.found()
  interpreter.extension_module(
    '_extension',
    torch_sources,
    include_directories: root_include,
    dependencies: [torch_dep, adapter_dep, python_dep],
    subdir: 'tenon/torch',
    install: true,
    install_rpath: '$ORIGIN' / fs.relative_to(library_dir, python_install_dir / 'tenon/torch'),
  )
endif
