"""`cpu` beside other runtimes, with the same models, precision and threads."""
