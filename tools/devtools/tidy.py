"""Runs clang-tidy, and remembers clean results by content, for every checkout of this user.

A unit's key covers its text, flags and configuration and the tool's version. Under that key the
cache lists the headers that it last read. A marker, named by the key and the text of those headers,
says that the result was clean.
"""

import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from devtools.build import MAIN_BUILD
from devtools.shell import JOBS, ROOT, output_of, say

# Earlier versions also match every check against the system headers, which doubles the time.
PROGRAM = "clang-tidy-22"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tenon-dev/clang-tidy"
HEADER_SUFFIXES = {".h", ".hpp", ".inc"}
# The flags that decide how a file parses. Others may be ones that only GCC knows.
PARSING_FLAG = re.compile(
    r"-(I|isystem|D|U|std=|m|W(?![alp],)|O|pthread|fopenmp|f(no-)?exceptions)"
)
FLAGS_WITH_VALUE = {"-I", "-isystem", "-D", "-U", "-include", "-x"}
# -H lists each header on stderr, behind a dot for each level of nesting.
EXTRA_FLAGS = ("-H", "-Wno-unknown-warning-option")
# In C++20, Clang refuses a header of MindSpore's: base_ref.h has a vector of an incomplete type.
GCC_ONLY_TARGET = "libmindspore_kernel.a.p"
INCLUDE_LINE = re.compile(r'#include ?[<"](.*)[>"]')
UNITY_NAME = re.compile(r"-unity\d+\.c(pp)?$")
HEADER_LINE = re.compile(r"^\.+ (.*)\n", re.MULTILINE)


@dataclass(frozen=True)
class Unit:
    source: Path
    flags: tuple[str, ...]

    @functools.cached_property
    def members(self) -> list[Path]:
        """The project's sources in the unit, which are several if Meson has joined them."""
        sources = [self.source]
        if UNITY_NAME.search(self.source.name):
            names = INCLUDE_LINE.findall((ROOT / self.source).read_text())
            sources = list(map(from_root, names))
        return [source for source in sources if source.parts[0] not in ("/", "build", ".venv")]


def from_root(name: str) -> Path:
    """A path as the compiler names it, made relative to the root if it lies there."""
    path = Path(os.path.normpath(MAIN_BUILD.folder / name))
    return path.relative_to(ROOT) if path.is_relative_to(ROOT) else path


def parsing_flags(command: str) -> Iterator[str]:
    words = iter(shlex.split(command))
    for word in words:
        if word in FLAGS_WITH_VALUE:
            yield from (word, next(words))
        elif PARSING_FLAG.match(word):
            yield word


def compiled_units() -> list[Unit]:
    entries = json.loads((MAIN_BUILD.folder / "compile_commands.json").read_text())
    units = (
        Unit(from_root(entry["file"]), (*parsing_flags(entry["command"]), *EXTRA_FLAGS))
        for entry in entries
    )
    return [unit for unit in units if unit.members]


def digest(parts: Iterable[str]) -> str:
    return hashlib.sha256("\0".join(parts).encode()).hexdigest()


@functools.cache
def fingerprint(path: Path) -> str:
    file = ROOT / path
    content = file.read_bytes().replace(bytes(ROOT), b"") if file.is_file() else b"absent"
    return f"{path} {hashlib.sha256(content).hexdigest()}"


def marker(key: str, headers: Iterable[Path]) -> Path:
    return CACHE / f"{digest([key, *map(fingerprint, headers)])}.clean"


def findings(unit: Unit, version: str) -> str:
    """What clang-tidy has to say about the unit; nothing if it is clean."""
    inputs = [unit.source, *(folder / ".clang-tidy" for folder in unit.source.parents)]
    flags = (flag.replace(str(ROOT), "") for flag in unit.flags)
    key = digest([version, *flags, *map(fingerprint, inputs)])
    header_list = CACHE / f"{key}.headers"
    if header_list.exists():
        known_headers = map(Path, header_list.read_text().splitlines())
        if marker(key, known_headers).exists():
            return ""

    command = [PROGRAM, "--quiet", str(ROOT / unit.source), "--", *unit.flags]
    process = subprocess.run(command, cwd=MAIN_BUILD.folder, capture_output=True, text=True)
    if process.returncode != 0:
        return f"{unit.source}:\n{process.stdout or HEADER_LINE.sub('', process.stderr)}"
    headers = sorted({from_root(name) for name in HEADER_LINE.findall(process.stderr)})
    header_list.write_text("\n".join(map(str, headers)))
    marker(key, headers).touch()
    return ""


def units_for(files: list[Path]) -> list[Unit]:
    """The units of those sources, and of any that includes one of those headers itself."""
    headers = [file for file in files if file.suffix in HEADER_SUFFIXES]

    def is_selected(source: Path) -> bool:
        included = INCLUDE_LINE.findall((ROOT / source).read_text())
        return source in files or any(header.match(name) for name in included for header in headers)

    return [unit for unit in compiled_units() if any(map(is_selected, unit.members))]


def check(files: list[Path]) -> bool:
    generated = MAIN_BUILD.outputs(MAIN_BUILD.targets())
    if headers := [name for name in generated if Path(name).suffix in HEADER_SUFFIXES]:
        MAIN_BUILD.compile(headers)
    units = units_for(files)
    sources = {file for file in files if file.suffix in (".c", ".cpp")}
    for source in sorted(sources - {member for unit in units for member in unit.members}):
        say(f"clang-tidy cannot check {source}: this build does not compile it")
    for unit in [unit for unit in units if GCC_ONLY_TARGET in unit.source.parts]:
        say(f"clang-tidy cannot check {', '.join(map(str, unit.members))}: only GCC parses them")
        units.remove(unit)

    CACHE.mkdir(parents=True, exist_ok=True)
    version = output_of([PROGRAM, "--version"]).splitlines()[0]
    # Hashed before any unit runs, so that a file edited meanwhile is not recorded as clean.
    for file in files:
        fingerprint(file)
    clean = True
    with ThreadPoolExecutor(JOBS) as pool:
        for text in pool.map(lambda unit: findings(unit, version), units):
            print(text, end="", flush=True)
            clean = clean and not text
    return clean
