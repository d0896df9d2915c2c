# The driver looks for it in `include`, beside the folder that holds the library.
configure_file(input: 'cnnl.h', output: '@PLAINNAME@', copy: true)
