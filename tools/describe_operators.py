"""Describes the operators of the schemas, as the reference page or as Python's type stubs.

Usage: describe_operators.py page|stubs OUTPUT SCHEMA_FILE...
"""

import json
import re
import sys
import textwrap
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

Table = dict[str, Any]

PAGE_START = """\
# Operators

This page is generated from `api/schemas`; [schemas.md](schemas.md) has their format and the
conventions that every operator keeps. After changing a schema, run:

```sh
./dev python tools/describe_operators.py page docs/operators.md api/schemas/*.toml
```

A **core** operator needs a kernel, a **composite** one has an expansion into the core, and a
**runtime** one never reaches a driver. `tenon ops` shows how a device runs each.

| Group | Dtypes |
|---|---|
| `float` | f16, bf16, f32, f64 |
| `signed`, `unsigned` | i8 to i64, u8 to u64 |
| `integer` | `signed` and `unsigned` |
| `number` | `float` and `integer` |
| `index` | i32, i64 |
| `any` | `number` and bool |
"""

STUBS_START = """\
from collections.abc import Sequence
from typing import Literal, overload

from numpy.typing import DTypeLike

from tenon import Device, Dim, Graph, Stream, Tensor, Value
"""

ANNOTATIONS = {
    "integer": "int",
    "axis": "int",
    "integers": "Sequence[int]",
    "axes": "Sequence[int]",
    "dim": "Dim | int",
    "dims": "Sequence[Dim | int]",
    "flag": "bool",
    "real": "float",
    "dtype": "DTypeLike",
}


def read_operators(path: Path) -> list[Table]:
    document = tomllib.loads(path.read_text(encoding="utf-8"))

    def resolve(table: Table) -> Table:
        return resolve(document["template"][table["like"]]) | table if "like" in table else table

    return [resolve(operator) for operator in document["operator"]]


def prose(text: str) -> str:
    """Keeps Markdown from taking arithmetic for emphasis, and wraps the lines."""
    escaped = re.sub(r"([*<])", r"\\\1", text)
    # No line may start with a sign that would open a list.
    bound = re.sub(r" (?=[-+>])", "\0", escaped)
    return textwrap.fill(bound, 100, break_on_hyphens=False).replace("\0", " ")


def operand_text(operand: Table) -> str:
    marks = "".join(f", {mark}" for mark in ("optional", "variadic") if operand.get(mark))
    return f"`{operand['name']}` ({operand['type']}{marks})"


def variable_text(name: str, allowed: list[str] | Table) -> str:
    if isinstance(allowed, dict):
        wide = allowed["widens_to"]
        return f"{name} is {wide}, or f16 or bf16 when {wide} is f32"
    return f"{name} is {' or '.join(allowed)}"


def attribute_row(attribute: Table) -> str:
    kind = attribute["type"]
    if "choices" in attribute:
        kind += ": " + ", ".join(attribute["choices"])
    default = "required"
    if "default" in attribute:
        default = json.dumps(attribute["default"]).strip('"')
    elif "fill" in attribute:
        default = f"{attribute['fill']} for each"
    return f"| `{attribute['name']}` | {kind} | {default} | {attribute['summary']} |"


def operator_section(operator: Table) -> Iterator[str]:
    yield f"### {operator['name']}\n"
    for key in ("summary", "notes"):
        if key in operator:
            yield prose(operator[key]) + "\n"
    yield f"- Version {operator.get('version', 1)}, {operator['class']}."
    inputs = ", ".join(map(operand_text, operator["inputs"])) or "nothing"
    yield f"- Takes {inputs}, and gives {', '.join(map(operand_text, operator['outputs']))}."
    if variables := operator.get("types"):
        yield f"- {'; '.join(variable_text(*variable) for variable in variables.items())}."
    if "updates" in operator:
        yield f"- Updates `{operator['updates']}` in place when nothing else needs it."
    if names := operator.get("in_place"):
        yield f"- May overwrite {' or '.join(f'`{name}`' for name in names)}."
    if pairs := [entry for entry in operator["outputs"] if "overwrites" in entry]:
        listed = ", ".join(f"`{entry['name']}` over `{entry['overwrites']}`" for entry in pairs)
        yield f"- May write {listed}."
    if attributes := operator.get("attributes"):
        yield "\n| Attribute | Type | Default | Meaning |\n|---|---|---|---|"
        yield from map(attribute_row, attributes)
    yield ""


def page(families: dict[str, list[Table]]) -> Iterator[str]:
    yield PAGE_START
    yield "| Family | Operators |\n|---|---|"
    for family, operators in families.items():
        links = ", ".join(f"[{entry['name']}](#{entry['name']})" for entry in operators)
        yield f"| {family} | {links} |"
    yield ""
    for family, operators in families.items():
        yield f"## Family: {family}\n"
        for operator in operators:
            yield from operator_section(operator)


def stub(operator: Table, tensor: str) -> str:
    """The function's form for one kind of tensor: Tensor, or a graph's Value."""
    parameters = []
    for operand in operator["inputs"]:
        star = "*" if operand.get("variadic") else ""
        optional = " | None = None" if operand.get("optional") else ""
        number = " | float" if len(operator["inputs"]) > 1 else ""
        parameters.append(f"{star}{operand['name']}: {tensor}{number}{optional}")
    if not any(operand.get("variadic") for operand in operator["inputs"]):
        parameters.append("*")

    for attribute in operator.get("attributes", []):
        annotation = ANNOTATIONS.get(attribute["type"]) or f"Literal{attribute['choices']}"
        default = " = ..." if attribute.keys() & {"default", "fill"} else ""
        parameters.append(f"{attribute['name']}: {annotation}{default}")

    count = len(operator["outputs"])
    result = tensor if count == 1 else f"tuple[{', '.join([tensor] * count)}]"
    if tensor == "Tensor":
        parameters.append(f"out: {result} | None = None")
        parameters += ["stream: Stream | None = None", "device: Device | str | None = None"]
    else:
        parameters.append("graph: Graph" + (" | None = None" if operator["inputs"] else ""))
    return (
        f"@overload\ndef {operator['name']}({', '.join(parameters)}) -> {result}:\n"
        f"    {operator['summary']!r}"
    )


def stubs(families: dict[str, list[Table]]) -> Iterator[str]:
    yield STUBS_START
    for operators in families.values():
        for operator in operators:
            yield stub(operator, "Tensor")
            yield stub(operator, "Value")


def main(form: str, output: str, *schema_files: str) -> None:
    paths = sorted(map(Path, schema_files), key=lambda path: path.name)
    families = {path.stem: read_operators(path) for path in paths}
    lines = {"page": page, "stubs": stubs}[form](families)
    Path(output).write_text("\n".join(lines).rstrip() + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
