# Without MindSpore the package is still there, to say how to build what it lacks.
mindspore_python_sources = files('__init__.py', '_library.py', '_mending.py')
interpreter.install_sources(mindspore_python_sources, subdir: 'tenon/mindspore')
foreach source : mindspore_python_sources
  fs.copyfile(source)
endforeach

configure_file(
  input: '../built_for.txt.in',
  output: 'built_for.txt',
  configuration: {'VERSION': mindspore_version},
  install_dir: interpreter.get_install_dir() / 'tenon/mindspore',
  install_tag: 'python-runtime',
)

if mindspore_version != ''
  shared_library(
    'tenon_mindspore',
    mindspore_sources,
    dependencies: mindspore_dep,
    install: true,
    install_dir: interpreter.get_install_dir() / 'tenon/mindspore',
    install_tag: 'python-runtime',
    install_rpath: '$ORIGIN' / fs.relative_to(library_dir, python_install_dir / 'tenon/mindspore'),
  )
endif
