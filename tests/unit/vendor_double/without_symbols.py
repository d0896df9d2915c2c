"""Copies a double as an older version of its library: without_symbols.py SOURCE TARGET NAME...

Each name is misspelt wherever it occurs, so the loader finds no symbol that contains it.
"""

import sys
from pathlib import Path

source, target, *names = sys.argv[1:]
image = Path(source).read_bytes()
for name in map(str.encode, names):
    if name not in image:
        sys.exit(f"{source} has no {name.decode()}")
    image = image.replace(name, name[:-1] + b"_")
Path(target).write_bytes(image)
