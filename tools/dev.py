"""Sets up, builds, runs and checks Tenon.

usage: ./dev run [ARGS]            run `tenon ARGS`; with none, generate text on the best device
       ./dev test                  the quick tests
       ./dev test frameworks       the frameworks' adapters, and comparisons on published weights
       ./dev test full [PART...]   the long tests: long, models, training, asan, tsan and fuzz;
                                   wheel, gcc, clang, aarch64 and nehalem
       ./dev lint [FILES]          clang-format, clang-tidy, ruff and mypy; folders are searched
       ./dev bench [NAMES]         the benchmarks
       ./dev models [ARGS]         measure the model list, or export a model; see its --help
       ./dev build                 build everything, in build/
       ./dev install PREFIX        install the libraries, drivers, programs and Python package
       ./dev python [ARGS]         Python with the built package

Each command first installs what it needs: system packages through apt, and the rest into .venv.
"""

import os
import sys
from collections.abc import Callable
from pathlib import Path

from devtools import lint, packages, testing, virtualenv
from devtools.build import MAIN_BUILD, prepare
from devtools.shell import ROOT, DevError, UsageError, call, lock, replace_process, say

DEMONSTRATION = [
    *("generate", "--model", "openai-community/gpt2", "--max-tokens", "60", "--echo"),
    *("--temperature", "0.8", "--top-k", "40", "--seed", "1"),
    "The oldest way to join two pieces of wood is",
]


def run(arguments: list[str]) -> None:
    arguments = arguments or DEMONSTRATION
    subcommand = next((word for word in arguments if word != "help"), "")
    generates = subcommand == "generate"
    prepare(packages.BUILD, ["runtime"] if generates else [])
    MAIN_BUILD.compile(MAIN_BUILD.product_targets(subcommand=subcommand, python=generates))
    replace_process([MAIN_BUILD.folder / "bindings/cli/tenon", *arguments])


def python(arguments: list[str]) -> None:
    prepare(packages.BUILD, ["runtime"])
    MAIN_BUILD.compile(MAIN_BUILD.product_targets(python=True))
    replace_process([virtualenv.PYTHON, *arguments], MAIN_BUILD.python_environment())


def build(arguments: list[str]) -> None:
    if arguments:
        raise UsageError("build takes no arguments")
    prepare(packages.TEST, [], tests=True)
    MAIN_BUILD.compile()


def bench(names: list[str]) -> None:
    # The peers are several GB and a long build, which the other benchmarks should not wait for.
    groups = ["runtime"]
    for name in names or ["*"]:
        if not name.startswith(("cpu", "opencl")):
            groups += ["frameworks"] if name.startswith("onnx") else ["frameworks", "peers"]
    prepare(packages.BENCH, groups, tests=True)
    MAIN_BUILD.compile()
    with lock("tests"):
        options = ["--no-rebuild", "--benchmark", "--verbose", "--timeout-multiplier=0"]
        call(MAIN_BUILD.meson("test", *options, *names), results=True)


def models(arguments: list[str]) -> None:
    exports_only = arguments[:1] == ["export"]
    prepare(packages.BUILD if exports_only else packages.TEST, ["runtime", "frameworks"])
    MAIN_BUILD.compile(MAIN_BUILD.product_targets(python=True))
    environment = MAIN_BUILD.python_environment()
    environment["PYTHONPATH"] += f"{os.pathsep}{ROOT / 'tests'}"
    replace_process([virtualenv.PYTHON, "-m", "model_list", *arguments], environment)


def install(arguments: list[str]) -> None:
    if len(arguments) != 1:
        raise UsageError("install takes one folder")
    prefix = Path(arguments[0]).resolve()
    prepare(packages.BUILD, ["runtime"])
    MAIN_BUILD.compile(MAIN_BUILD.installed_targets())
    # The build's own prefix is "/" and nothing depends on it, so no build has to be redone.
    with lock("build"):
        call(MAIN_BUILD.meson("install", "--no-rebuild", "--quiet", f"--destdir={prefix}"))
    say(f"installed in {prefix}")


COMMANDS: dict[str, Callable[[list[str]], None]] = {
    "run": run,
    "test": testing.main,
    "lint": lint.main,
    "bench": bench,
    "models": models,
    "build": build,
    "install": install,
    "python": python,
}


def main(arguments: list[str]) -> int:
    if arguments[:1] in (["-h"], ["--help"], ["help"]):
        print(__doc__, end="")
        return os.EX_OK
    try:
        if not arguments or arguments[0] not in COMMANDS:
            raise UsageError(f"expected one of {', '.join(COMMANDS)}")
        COMMANDS[arguments[0]](arguments[1:])
    except UsageError as error:
        say(f"{error}; see ./dev --help")
        return 2
    except DevError as error:
        say(str(error))
        return 1
    except KeyboardInterrupt:
        return 130
    return os.EX_OK


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
