"""What the Python halves of the frameworks' adapters share."""

import os
from pathlib import Path


def require_same_release(folder: Path, framework: str, package: str, installed: str | None) -> None:
    """Raises ImportError unless `installed` is what the adapter's built_for.txt holds.

    A framework's C++ interface changes with each release, so loading it beside another could crash.
    The folder is the adapter's, and has the name of its Meson option. `package` is pip's name for
    the framework, and `installed` is None if that is missing.
    """
    adapter = f"tenon.{folder.name}"
    rebuild = (
        f"In a checkout of Tenon, `./dev python` builds it for the {framework} in .venv. For "
        "another environment, run this there, from the checkout: "
        "`pip install meson-python nanobind patchelf && pip install --no-build-isolation "
        f"--force-reinstall --no-deps -Csetup-args=-D{folder.name}=enabled .`"
    )
    if installed is None:
        raise ImportError(f"{adapter} needs {framework}: `pip install {package}`. {rebuild}")
    built_for = (folder / "built_for.txt").read_text(encoding="utf-8").strip()
    if built_for != installed:
        state = f"for {framework} {built_for}" if built_for else f"without {framework}"
        raise ImportError(f"{adapter} was built {state}, and {installed} is installed. {rebuild}")


def read_switch(variable: str) -> bool:
    """An environment variable that is 1 for on."""
    value = os.environ.get(variable, "")
    if value not in ("", "0", "1"):
        raise ValueError(f"{variable} is {value!r}, and must be 0 or 1")
    return value == "1"
