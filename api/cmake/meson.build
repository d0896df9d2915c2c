# Every path is relative to the file itself, so an installed SDK can be moved.
foreach file : ['tenon-config.cmake', 'tenon-config-version.cmake']
  configure_file(
    input: file + '.in',
    output: file,
    format: 'cmake@',
    configuration: sdk_layout,
    install_dir: get_option('libdir') / 'cmake/tenon',
  )
endforeach
