"""Refuses to go on unless the extension was built for the PyTorch that is installed.

PyTorch's C++ interface changes with each release, so loading any other could crash.
"""

from pathlib import Path

_REBUILD = (
    "In a checkout of Tenon, `./dev python` builds it for the PyTorch in .venv. For another "
    "environment, run this there, from the checkout: "
    "`pip install meson-python nanobind patchelf && pip install --no-build-isolation "
    "--force-reinstall --no-deps -Csetup-args=-Dtorch=enabled .`"
)

try:
    import torch
except ModuleNotFoundError as error:
    raise ImportError(f"tenon.torch needs PyTorch: `pip install torch`. {_REBUILD}") from error

_built_for = Path(__file__).with_name("built_for.txt").read_text(encoding="utf-8").strip()
if _built_for != str(torch.__version__):
    _state = f"was built for PyTorch {_built_for}" if _built_for else "was built without PyTorch"
    raise ImportError(f"tenon.torch {_state}, and {torch.__version__} is installed. {_REBUILD}")
