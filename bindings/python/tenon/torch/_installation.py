"""Refuses to go on unless the extension was built for the PyTorch that is installed."""

import importlib
import importlib.util
from pathlib import Path

from tenon._adapters import require_same_release

_is_there = importlib.util.find_spec("torch") is not None
_installed = str(importlib.import_module("torch").__version__) if _is_there else None
require_same_release(Path(__file__).parent, "PyTorch", "torch", _installed)
