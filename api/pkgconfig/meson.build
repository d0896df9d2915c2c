# Every path is relative to the file itself, so an installed SDK can be moved.
foreach package : ['tenon', 'tenon-driver', 'tenon-model']
  configure_file(
    input: package + '.pc.in',
    output: '@BASENAME@',
    configuration: sdk_layout,
    install_dir: get_option('libdir') / 'pkgconfig',
  )
endforeach
