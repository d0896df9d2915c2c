"""The facts of named values: options, properties, their choices, and the keys of files."""

import re
from collections.abc import Iterator
from pathlib import Path

from surface.facts import Facts

# The headers quote these only to show a form.
EXAMPLES = {"matmul_f32", "prefix.name", "x.count"}


def _quoted_in(header: str) -> Iterator[str]:
    """A name such as ".label" belongs to the list that was named before it."""
    owner = ""
    pattern = r'(Lists? )?"(\.?[a-z][a-z0-9_.]*)"'
    for is_list, name in re.findall(pattern, " ".join(re.findall(r"/\*.*?\*/", header, re.DOTALL))):
        owner = name if is_list else owner
        yield owner + name if name.startswith(".") else name


def _tabled_in(page: str) -> Iterator[str]:
    """The first column of each table of options or keys."""
    for rows in re.findall(r"^\| (?:Option|Key)\b.*\n((?:\|.*\n)+)", page, re.MULTILINE):
        for row in rows.splitlines():
            yield from re.findall(r"`([a-z]\w*)`", row.split("|")[1])


def facts_of(headers: Path, manual: Path) -> Facts:
    """Those that the headers' comments and the manual's tables promise."""
    names = {
        f"{path.name} {name}"
        for path in headers.glob("tenon/*.h")
        for name in set(_quoted_in(path.read_text("utf-8"))) - EXAMPLES
    }
    for path in manual.glob("*.md"):
        names |= {f"manual {name}" for name in _tabled_in(path.read_text("utf-8"))}
    return dict.fromkeys(sorted(names), "")
