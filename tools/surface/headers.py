"""The facts of the C headers: prototypes, the offset and type of each field, and constants."""

import copy
import os
import re
import shlex
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pycparser import CParser, c_ast, c_generator

from surface.facts import REQUIRED, Facts

COMPILER = shlex.split(os.environ.get("CC", "cc"))
# They say which release this is.
RISING = {"TN_ABI_MINOR", "TN_DIALECT_LEVEL"}
INTEGERS = [f"{sign}int{bits}_t" for sign in ("", "u") for bits in (8, 16, 32, 64)]


def includes(folder: Path) -> str:
    return "".join(f"#include <tenon/{path.name}>\n" for path in sorted(folder.glob("tenon/*.h")))


def compile_text(text: str, *options: str | Path) -> str:
    command = [*COMPILER, "-std=c99", "-x", "c", "-", *options]
    return subprocess.run(command, input=text, stdout=subprocess.PIPE, text=True, check=True).stdout


def parse(folder: Path) -> list[Any]:
    """The declarations, with the standard integers left as names."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "stdint.h").touch()
        options = ["-E", "-P", "-nostdinc", f"-I{scratch}", f"-I{folder}", "-D__attribute__(x)="]
        text = compile_text(includes(folder), *options)
    known = "".join(f"typedef int {name};" for name in INTEGERS)
    return list(CParser().parse(known + text).ext[len(INTEGERS) :])


def descendants(node: Any) -> Iterator[Any]:
    yield node
    for child in node:
        yield from descendants(child)


def type_text(declaration: Any) -> str:
    """Without the names of parameters, which no program depends on."""

    def forget_name(named: Any) -> None:
        while not isinstance(named, c_ast.TypeDecl):
            named = named.type
        named.declname = None

    bare = copy.deepcopy(declaration)
    forget_name(bare)
    for node in descendants(bare):
        if isinstance(node, c_ast.ParamList):
            for parameter in node.params:
                forget_name(parameter)
    return " ".join(c_generator.CGenerator().visit(bare.type).split())


def structs_of(declarations: list[Any]) -> dict[str, list[Any]]:
    nodes = (node for each in declarations for node in descendants(each))
    return {
        node.name: node.decls for node in nodes if isinstance(node, c_ast.Struct) and node.decls
    }


def can_grow(fields: list[Any]) -> bool:
    return bool(fields[0].name == "size")


def evaluate(folder: Path, expressions: list[str]) -> dict[str, str]:
    lines = "".join(f'printf("%lld\\n", (long long)({each}));\n' for each in expressions)
    text = f"#include <stddef.h>\n#include <stdio.h>\n{includes(folder)}int main(void) {{{lines}}}"
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch, "probe")
        compile_text(text, f"-I{folder}", "-o", program)
        values = subprocess.check_output([program], text=True).split()
    return dict(zip(expressions, values, strict=True))


def facts_of(folder: Path) -> Facts:
    """`folder` is the one that holds tenon/."""
    declarations = parse(folder)
    structs = structs_of(declarations)
    defined = compile_text(includes(folder), "-E", "-dM", f"-I{folder}")
    macros = dict(sorted(re.findall(r"^#define (TN_\w+(?:\(.*?\))?) (.*)", defined, re.MULTILINE)))
    # All but those with parameters, texts and attributes.
    numbers = [name for name, text in macros.items() if "(" not in name and '"' not in text]
    offsets = {
        (name, field.name): f"offsetof(struct {name}, {field.name})"
        for name, fields in structs.items()
        for field in fields
    }
    values = evaluate(folder, [*numbers, *offsets.values()])

    facts = {}
    for name, text in macros.items():
        facts[f"macro {name}"] = "" if name in RISING else values.get(name, text)
    for each in declarations:
        if each.name is not None and each.name not in structs:
            kind = "type" if isinstance(each, c_ast.Typedef) else "function"
            facts[f"{kind} {each.name}"] = type_text(each)
    for name, fields in structs.items():
        facts[f"struct {name}"] = "can grow" if can_grow(fields) else "fixed"
        mark = "" if can_grow(fields) else f"{REQUIRED}, "
        for field in fields:
            offset = values[offsets[name, field.name]]
            facts[f"struct {name} {field.name}"] = f"{mark}at {offset}, {type_text(field)}"
    return facts
