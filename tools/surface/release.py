"""What a release records in api/releases."""

import shutil
from collections.abc import Callable
from pathlib import Path

from surface import abigail, facts, headers, names, operators, programs

ROOT = Path(__file__).resolve().parents[2]
RELEASES = ROOT / "api/releases"
HEADERS = ROOT / "api/include"

# Each is given the build folder.
PARTS: dict[str, Callable[[Path], facts.Facts]] = {
    "layout": lambda _: headers.facts_of(HEADERS),
    "names": lambda _: names.facts_of(HEADERS, ROOT / "docs"),
    "symbols": programs.symbol_facts,
    "operators": lambda _: operators.schema_facts(ROOT / "api/schemas"),
    "dialect": lambda _: operators.dialect_facts(
        ROOT / "kernels/primitives", ROOT / "docs/kernel-primitives.md"
    ),
    "flags": programs.flag_facts,
    "variables": lambda _: programs.variable_facts(ROOT),
    "python": lambda _: programs.python_facts(ROOT),
}


def record(folder: Path, build: Path) -> None:
    found = {name: describe(build) for name, describe in PARTS.items()}
    shutil.copytree(HEADERS, folder / "include")
    shutil.copy(ROOT / "kernels/primitives/targets/opencl.h", folder)
    abigail.describe(HEADERS, folder / "abigail.xml")
    for name, each in found.items():
        facts.write(each, folder / f"{name}.txt")
