"""What the Python halves of the frameworks' adapters share."""

import json
import os
import shlex
import sys
from pathlib import Path

_RECORD = "built_for.txt"


def _built_for(folder: Path) -> str:
    return (folder / _RECORD).read_text(encoding="utf-8").strip()


def _source(package_folder: Path) -> str | None:
    """The repository or the folder that pip built this package from."""
    record = next(package_folder.parent.glob("tenon-*.dist-info/direct_url.json"), None)
    origin = json.loads(record.read_text(encoding="utf-8")) if record else {}
    if repository := origin.get("vcs_info"):
        return f"{repository['vcs']}+{origin['url']}@{repository['commit_id']}"
    return str(origin["url"]) if "dir_info" in origin else None


def _how_to_build(folder: Path, framework: str) -> str:
    """The command also keeps the adapters that are there, since it replaces the whole package."""
    built = {file.parent for file in folder.parent.glob(f"*/{_RECORD}") if _built_for(file.parent)}
    source = _source(folder.parent)
    command = shlex.join(
        [
            *(sys.executable, "-m", "pip", "install"),
            *("--force-reinstall", "--no-deps", "--no-cache-dir"),
            *(f"-Csetup-args=-D{adapter.name}=enabled" for adapter in sorted(built | {folder})),
            source or "SOURCE",
        ]
    )
    if source:
        return f"Build it with `{command}`"
    return (
        f"Build it with `{command}`, where SOURCE is a checkout of Tenon or its git URL. In a "
        f"checkout, `./dev python` builds it for the {framework} in .venv."
    )


def require_same_release(folder: Path, framework: str, package: str, installed: str | None) -> None:
    """Raises ImportError unless `installed` is what the adapter's built_for.txt holds.

    A framework's C++ interface changes with each release, so loading it beside another could crash.
    The folder is the adapter's, and has the name of its Meson option. `package` is pip's name for
    the framework, and `installed` is None if that is missing.
    """
    built_for = _built_for(folder)
    if installed is None:
        problem = f"needs {framework}: `pip install {package}`"
    elif built_for != installed:
        state = f"for {framework} {built_for}" if built_for else f"without {framework}"
        problem = f"was built {state}, and {installed} is installed"
    else:
        return
    raise ImportError(f"tenon.{folder.name} {problem}. {_how_to_build(folder, framework)}")


def read_switch(variable: str) -> bool:
    """An environment variable that is 1 for on."""
    value = os.environ.get(variable, "")
    if value not in ("", "0", "1"):
        raise ValueError(f"{variable} is {value!r}, and must be 0 or 1")
    return value == "1"
