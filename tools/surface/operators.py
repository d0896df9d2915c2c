"""The facts of the operators' schemas, and of the dialect that kernels are written in."""

import json
import re
from pathlib import Path

from describe_operators import read_operators
from surface.facts import REQUIRED, Facts


def schema_facts(folder: Path) -> Facts:
    facts = {}
    for operator in (
        each for path in sorted(folder.rglob("*.toml")) for each in read_operators(path)
    ):
        name = f"{operator['name']}@{operator.get('version', 1)}"
        facts[name] = f"shape {operator.get('shape')}, updates {operator.get('updates')}"
        for variable, allowed in operator.get("types", {}).items():
            for dtype in [f"as_{allowed['widens_to']}"] if isinstance(allowed, dict) else allowed:
                facts[f"{name} {variable}={dtype}"] = ""
        # An old driver would not know that its operands may now overlap.
        for overwritten in operator.get("in_place", []):
            facts[f"{name} in_place={overwritten}"] = REQUIRED
        for index, operand in enumerate(operator["inputs"]):
            kind = next((mark for mark in ("optional", "variadic") if operand.get(mark)), REQUIRED)
            facts[f"{name} input{index}"] = f"{kind}, {operand['name']}, {operand['type']}"
        for index, operand in enumerate(operator["outputs"]):
            over = f", over {operand['overwrites']}" if "overwrites" in operand else ""
            facts[f"{name} output{index}"] = (
                f"{REQUIRED}, {operand['name']}, {operand['type']}{over}"
            )
        for attribute in operator.get("attributes", []):
            default = attribute.get("default", attribute.get("fill"))
            owner = f"{name} {attribute['name']}"
            facts[owner] = (
                f"{REQUIRED if default is None else json.dumps(default)}, {attribute['type']}"
            )
            # Likewise, it would be handed a choice that it does not know.
            for choice in attribute.get("choices", []):
                facts[f"{owner} {choice}"] = REQUIRED
    return facts


def dialect_facts(primitives: Path, page: Path) -> Facts:
    """How each primitive that the manual names is declared, and each struct that one takes."""
    text = "".join(path.read_text("utf-8") for path in sorted(primitives.glob("*.h")))
    facts = {}
    pattern = r"\b(?:tn|TN)_\w+"
    names = sorted(set(re.findall(pattern, page.read_text("utf-8"))))
    for name in names:
        function = rf"^TN_(?:FUNCTION|ROUTINE) ([\w ]+ {name}\([^)]*\))"
        macro = rf"^#define ({name}\([^)]*\))"
        struct = rf"^typedef (struct {{[^}}]*}}) {name};"
        if found := re.search(f"{function}|{macro}|{struct}", text, re.MULTILINE):
            facts[name] = " ".join(
                re.sub(r"/\*.*?\*/|//.*", "", found[found.lastindex or 0]).split()
            )
            names += sorted(set(re.findall(pattern, facts[name])) - set(names))
    return facts
