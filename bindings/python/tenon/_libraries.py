"""Loads the native module, and names the package to install if it lacks a system library."""

import importlib
import re

try:
    importlib.import_module("tenon._native")
except ImportError as error:
    # The loader gives a path for a library that it found, and a bare name for one that it did not.
    missing = re.match(r"(lib(?!tenon)[^/: ]+)\.so\.(\d+): ", str(error))
    if missing is None:
        raise
    name, version = missing.groups()
    raise ImportError(
        f"Tenon needs the system library {name}.so.{version}: install its package, which on Debian "
        f"and Ubuntu is {name}{version}"
    ) from None
