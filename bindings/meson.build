subdir('cpp')
subdir('models')
subdir('schemas')
