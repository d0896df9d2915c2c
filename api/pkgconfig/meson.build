# Every path is relative to the file itself, so an installed SDK can be moved.
fs = import('fs')
prefix = get_option('prefix')
libdir = prefix / get_option('libdir')

foreach package : ['tenon', 'tenon-driver', 'tenon-model']
  configure_file(
    input: package + '.pc.in',
    output: '@BASENAME@',
    configuration: {
      'VERSION': meson.project_version(),
      'INCLUDEDIR': fs.relative_to(prefix / get_option('includedir'), libdir),
      'BINDIR': fs.relative_to(prefix / get_option('bindir'), libdir),
    },
    install_dir: get_option('libdir') / 'pkgconfig',
  )
endforeach
