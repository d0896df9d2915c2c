subdir('cpp')
subdir('adapter')
subdir('console')
subdir('models')
subdir('schemas')

version_definition = '-DTENON_VERSION="@0@"'.format(meson.project_version())

# The Python that sees each wanted framework. pip hides an environment's packages from the build
# through PYTHONPATH, which -E ignores.
framework_pythons = {}
foreach framework : ['torch', 'paddle', 'mindspore']
  if get_option(framework).allowed()
    command = [import('python').find_installation()]
    probe = f'import importlib.util; raise SystemExit(not importlib.util.find_spec("@framework@"))'
    # Without -P, the folder of an adapter's sources would pass for its framework.
    is_hidden = run_command(command, '-P', '-c', probe, check: false).returncode() != 0
    if is_hidden and get_option(framework).enabled()
      command += '-E'
    endif
    framework_pythons += {framework: command}
  endif
endforeach

subdir('mindspore')
subdir('torch')
subdir('paddle')
subdir('python')
subdir('cli')
