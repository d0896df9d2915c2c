"""./dev lint: formatting, static analysis and types."""

from pathlib import Path

from devtools import packages, tidy, virtualenv
from devtools.build import prepare
from devtools.shell import ROOT, DevError, UsageError, lock, output_of, succeeds

C_SUFFIXES = {".c", ".h", ".cpp", ".hpp", ".cl", ".cu"}
PYTHON_SUFFIXES = {".py", ".pyi"}


def selected_files(arguments: list[str]) -> list[Path]:
    """The files at or below the given paths that git does not ignore, relative to the root."""
    paths = [Path(argument).resolve() for argument in arguments]
    for path in paths:
        if not (path.exists() and path.is_relative_to(ROOT)):
            raise UsageError(f"{path} is not in this checkout")
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", "--"]
    names = set(output_of([*listing, *paths]).split("\0"))
    return [Path(name) for name in sorted(names) if (ROOT / name).is_file()]


def check_python(files: list[Path]) -> dict[str, bool]:
    with lock("build"):
        packages.ensure(packages.BUILD)
        virtualenv.ensure(["runtime", "lint", "test", "frameworks"])  # for their types too
    ruff = virtualenv.PROGRAMS / "ruff"
    passed = {
        "ruff format": succeeds([ruff, "format", "--quiet", "--diff", *files], results=True),
        "ruff check": succeeds([ruff, "check", "--quiet", *files], results=True),
    }
    if sources := [file for file in files if file.parts[0] != "tests"]:
        passed["mypy"] = succeeds([virtualenv.PROGRAMS / "mypy", *sources], results=True)
    return passed


def check_c(files: list[Path]) -> dict[str, bool]:
    prepare(packages.TEST, ["frameworks"], tests=True)  # for the headers of PyTorch
    return {
        "clang-format": succeeds(["clang-format-19", "--dry-run", "--Werror", *files]),
        "clang-tidy": tidy.check(files),
    }


def main(arguments: list[str]) -> None:
    with lock("build"):
        packages.ensure(packages.LINT)
    files = selected_files(arguments)
    passed: dict[str, bool] = {}
    if python_files := [file for file in files if file.suffix in PYTHON_SUFFIXES]:
        passed |= check_python(python_files)
    if c_files := [file for file in files if file.suffix in C_SUFFIXES]:
        passed |= check_c(c_files)

    if not passed:
        raise UsageError("none of those files is C, C++ or Python")
    if failed := [tool for tool in passed if not passed[tool]]:
        raise DevError(f"lint failed: {', '.join(failed)}")
    print(f"clean: {', '.join(passed)}")
