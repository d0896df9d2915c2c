"""The rules, one family to a module."""

import importlib
import pkgutil


def load() -> None:
    """Enters every rule in the table."""
    for family in pkgutil.iter_modules(__path__):
        importlib.import_module(f"{__name__}.{family.name}")
