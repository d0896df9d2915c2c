subdir('cpp')
subdir('schemas')
