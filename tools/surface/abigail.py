"""The C ABI as libabigail sees it.

It reads a library of empty functions that is made from the headers. The compiler holds the real
ones to the same declarations, and this way no build needs debugging information.
"""

import subprocess
import tempfile
from pathlib import Path

from pycparser import c_ast, c_generator

from surface import headers


def describe(folder: Path, target: Path, lengths: dict[str, int] | None = None) -> None:
    """Writes the snapshot of the headers in `folder`, with only so many fields of some structs."""
    declarations = headers.parse(folder)
    for name, fields in headers.structs_of(declarations).items():
        del fields[(lengths or {}).get(name, len(fields)) :]
    text = "#include <stdint.h>\n"
    for each in declarations:
        is_function = isinstance(each.type, c_ast.FuncDecl)
        ending = " { __builtin_trap(); }" if is_function else ";"
        text += f"{c_generator.CGenerator().visit(each)}{ending}\n"
    # An extension's table is passed as void*, so no function leads to it.
    for name in headers.structs_of(declarations):
        text += f"void reach_{name}(struct {name}* pointer) {{}}\n"
    with tempfile.TemporaryDirectory() as scratch:
        library = Path(scratch, "libsurface.so")
        headers.compile_text(text, "-g", "-shared", "-fPIC", "-o", library)
        plain = ["--no-architecture", "--no-corpus-path", "--no-comp-dir-path", "--no-show-locs"]
        options = [*plain, "--no-elf-needed", "--no-parameter-names", "--out-file", str(target)]
        subprocess.check_call(["abidw", *options, library])


def breaks(release: Path, folder: Path) -> str:
    """libabigail's report of all but new functions, and fields at the end of a growable struct.

    Those fields are left out, since suppressing an append hides a struct's other changes too.
    """
    structs = headers.structs_of(headers.parse(release / "include"))
    lengths = {name: len(fields) for name, fields in structs.items() if headers.can_grow(fields)}
    with tempfile.TemporaryDirectory() as scratch:
        current = Path(scratch, "current.xml")
        describe(folder, current, lengths)
        options = ["--no-added-syms", "--no-default-suppression", "--harmless"]
        command = ["abidiff", *options, str(release / "abigail.xml"), str(current)]
        result = subprocess.run(command, capture_output=True, text=True)
    return "" if result.returncode == 0 else f"abidiff: {result.stdout}{result.stderr}"
