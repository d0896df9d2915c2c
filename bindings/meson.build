subdir('cpp')
subdir('models')
subdir('schemas')

fs = import('fs')
version_definition = '-DTENON_VERSION="@0@"'.format(meson.project_version())
subdir('torch')
subdir('python')
subdir('cli')
