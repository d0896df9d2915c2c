# Without Paddle the package is still there, to say how to build what it lacks.
paddle_python_sources = files('__init__.py', '_loading.py', '_release.py')
interpreter.install_sources(paddle_python_sources, subdir: 'tenon/paddle')
foreach source : paddle_python_sources
  fs.copyfile(source)
endforeach

configure_file(
  input: '../built_for.txt.in',
  output: 'built_for.txt',
  configuration: {'VERSION': paddle_dep.found() ? paddle_release : ''},
  install_dir: interpreter.get_install_dir() / 'tenon/paddle',
  install_tag: 'python-runtime',
)

if paddle_dep.found()
  shared_module(
    'tenon_paddle',
    paddle_sources,
    dependencies: [paddle_dep, adapter_dep],
    # Paddle closes it at exit, while its tables still point into it.
    link_args: ['-Wl,-z,nodelete', '-Wl,--no-undefined'],
    install: true,
    install_dir: interpreter.get_install_dir() / 'tenon/paddle',
    install_tag: 'python-runtime',
    install_rpath: '$ORIGIN' / fs.relative_to(library_dir, python_install_dir / 'tenon/paddle'),
  )
endif
