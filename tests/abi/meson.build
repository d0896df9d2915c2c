if have_opencl
  shared_module(
    'tenon_opencl_with_header',
    'header_from_file.cpp',
    link_whole: opencl_library,
    dependencies: vendor_support_dep,
  )
endif
