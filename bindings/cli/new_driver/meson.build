driver_template = custom_target(
  input: ['template/README.md', 'template/driver.c', 'template/meson.build', 'template/mychip.toml'],
  output: 'driver_template.cpp',
  command: [embed, '@OUTPUT@', 'tenon::cli', 'driver_template', '@INPUT@'],
)

executable(
  'tenon-new-driver',
  'main.cpp',
  driver_template,
  dependencies: console_dep,
  install: true,
  install_dir: programs_dir,
)

# Keeps the template under this project's warnings and lint.
static_library(
  'template_check',
  'template/driver.c',
  c_args: '-Wno-unused-parameter',
  dependencies: api_dep,
)
