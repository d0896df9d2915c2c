"""The .venv folder, filled from the dependency groups of pyproject.toml."""

import os
import sys
import tomllib
from collections.abc import Iterable

from devtools.shell import ROOT, call, say

FOLDER = ROOT / ".venv"
PROGRAMS = FOLDER / "bin"
PYTHON = PROGRAMS / "python"
# The requirements that are known to be met, which saves asking pip on every run.
RECORD = FOLDER / "dev-requirements.txt"


def requirements(groups: Iterable[str]) -> set[str]:
    """The group "runtime" stands for the package's own dependencies."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
    table = {"runtime": project["project"]["dependencies"], **project["dependency-groups"]}
    return {requirement for group in groups for requirement in table[group]}


def installed_version(package: str) -> str | None:
    records = FOLDER.glob(f"lib/python*/site-packages/{package}-*.dist-info")
    return next((record.stem.removeprefix(f"{package}-") for record in records), None)


def ensure(groups: Iterable[str]) -> None:
    if not (PYTHON.exists() and (PROGRAMS / "pip").exists()):
        say("creating .venv")
        RECORD.unlink(missing_ok=True)
        call([os.path.realpath(sys.executable), "-m", "venv", "--clear", FOLDER])

    met = set(RECORD.read_text().splitlines()) if RECORD.exists() else set()
    wanted = requirements(groups)
    if wanted <= met:
        return
    say(f"installing into .venv: {' '.join(sorted(wanted - met))}")
    options = ["--quiet", "--no-compile", "--disable-pip-version-check"]
    call([PYTHON, "-m", "pip", "install", *options, *sorted(wanted)])
    RECORD.write_text("\n".join(sorted(met | wanted)))
