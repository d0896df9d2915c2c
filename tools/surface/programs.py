"""The facts of what is built: symbols, flags, environment variables and Python's names."""

import ast
import importlib
import inspect
import re
import subprocess
from pathlib import Path
from typing import Any

from surface.facts import REQUIRED, Facts

LIBRARIES = ("hal/libtenon.so", "bindings/models/libtenon_model.so")

# Users get these from Tenon, and never construct one.
GIVEN = {
    "DeviceInfo",
    "Dim",
    "ModelMetadata",
    "NodeArg",
    "Operator",
    "Part",
    "Placement",
    "Sequence",
    "Stage",
    "Step",
    "Tensor",
    "Value",
}
INCIDENTAL = {"__delattr__", "__repr__", "__setattr__"}


def output_of(*command: str | Path) -> str:
    return subprocess.check_output(command, text=True)


def symbol_facts(build: Path) -> Facts:
    facts = {}
    for library in LIBRARIES:
        [soname] = re.findall(r"soname: \[(.*)\]", output_of("readelf", "-d", build / library))
        listing = output_of("nm", "--dynamic", "--defined-only", build / library)
        for name, version in re.findall(r" T (\w+)@*(\S*)", listing):
            facts[f"{soname} {version}"] = ""
            facts[f"{soname} {version} {name}"] = REQUIRED
    return dict(sorted(facts.items()))


def flag_facts(build: Path) -> Facts:
    program = build / "bindings/cli/tenon"
    listing = output_of(program, "--help").partition("Subcommands:")[2]
    facts = {}
    for subcommand in sorted(re.findall(r"^  ([\w-]+) ", listing, re.MULTILINE)):
        facts[subcommand] = ""
        usage = output_of(program, subcommand, "--help")
        for flags, rest in re.findall(r"^  (-[\w-]+(?:, ?-[\w-]+)*)(.*)", usage, re.MULTILINE):
            for flag in re.split(", ?", flags):
                facts[f"{subcommand} {flag}"] = REQUIRED if "REQUIRED" in rest else ""
    return facts


def variable_facts(root: Path) -> Facts:
    """Those that the manual names, and the product reads."""
    manual = "".join(path.read_text("utf-8") for path in root.glob("docs/*.md"))
    sources = (
        path
        for folder in ("hal", "drivers", "kernels", "bindings")
        for path in (root / folder).rglob("*")
        if path.suffix in (".cpp", ".h", ".py", ".in")
    )
    code = "".join(path.read_text("utf-8") for path in sources)
    pattern = r"\bTENON_[A-Z_]+\b"
    return dict.fromkeys(
        sorted(set(re.findall(pattern, manual)) & set(re.findall(pattern, code))), ""
    )


def _signature_facts(name: str, function: Any) -> Facts:
    facts = {}
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            facts[f"{name} {'*' if each.kind == each.VAR_POSITIONAL else '**'}"] = ""
        else:
            default = REQUIRED if each.default is each.empty else repr(each.default)
            place = "" if each.kind == each.KEYWORD_ONLY else f", at {position}"
            facts[f"{name} {each.name}"] = default + place
    return facts


def _attributes_of(owner: type) -> set[str]:
    """Those of the class, and those that its methods give an instance."""
    names = {*vars(owner), *inspect.get_annotations(owner)}
    for method in filter(inspect.isfunction, vars(owner).values()):
        # The methods that a dataclass generates have no source.
        if Path(inspect.getfile(inspect.unwrap(method))).is_file():
            names |= set(re.findall(r"\bself\.(\w+)(?::[^=\n]+)? = ", inspect.getsource(method)))
    return names


def _member_facts(name: str, member: Any) -> Facts:
    facts = {name: ""}
    if inspect.isfunction(member):
        facts |= _signature_facts(name, member)
    if not inspect.isclass(member):
        return facts
    for base in member.__mro__[1:-1]:
        if base.__module__ == "builtins" or hasattr(
            importlib.import_module("tenon"), base.__name__
        ):
            facts[f"{name} is-{base.__name__}"] = ""
    for owner in member.__mro__:
        if owner.__module__.startswith("tenon"):
            for key in sorted(_attributes_of(owner)):
                value = getattr(member, key, None)
                if key in INCIDENTAL or (key == "__init__" and member.__name__ in GIVEN):
                    continue
                if not key.startswith("_") or (key.endswith("__") and inspect.isfunction(value)):
                    facts |= _member_facts(f"{name}.{key}", value)
    return facts


def python_facts(root: Path) -> Facts:
    """It imports the built package. Of a part that needs a framework, it has only the names."""
    package = importlib.import_module("tenon")
    facts: Facts = {}
    for member in package.__all__:
        facts |= _member_facts(f"tenon.{member}", getattr(package, member))
    folder = root / "bindings/python/tenon"
    for path in [folder / "onnx_backend.py", *sorted(folder.glob("*/__init__.py"))]:
        name = f"tenon.{path.relative_to(folder).parts[0].removesuffix('.py')}"
        facts[name] = ""
        for node in ast.parse(path.read_text("utf-8")).body:
            if isinstance(node, ast.Assign) and ast.unparse(node.targets[0]) == "__all__":
                facts |= {f"{name}.{member}": "" for member in ast.literal_eval(node.value)}
    return facts
