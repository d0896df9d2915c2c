torch_rules = files(
  '__init__.py',
  'arithmetic.py',
  'functions.py',
  'indexing.py',
  'movement.py',
  'normalization.py',
  'optimizers.py',
  'products.py',
  'random.py',
  'recurrent.py',
  'reductions.py',
  'resampling.py',
  'windows.py',
)
interpreter.install_sources(torch_rules, subdir: 'tenon/torch/_rules')
foreach source : torch_rules
  fs.copyfile(source)
endforeach
