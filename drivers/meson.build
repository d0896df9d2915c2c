# libtenon reads the manifests in tenon-drivers beside itself, and in that folder's subfolders. In the
# build tree it is a link to this folder, so each driver copies its manifest next to its module.
driver_install_dir = get_option('libdir') / 'tenon-drivers'
# Every module, for the `depends` of tests that load drivers.
driver_modules = []

subdir('common')
subdir('sim')
subdir('reference')
subdir('cpu')
subdir('opencl')
subdir('cuda')
subdir('ascend')
subdir('cambricon')
subdir('kunlun')
subdir('mpi')
