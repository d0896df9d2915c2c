"""./dev test: runs Meson's tests and pytest, and counts the outcomes."""

import json
import os
import tempfile
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from xml.etree import ElementTree

from devtools import fuzzing, nvrtc, packages, portability, virtualenv
from devtools.build import CCACHE, MAIN_BUILD, Build, prepare
from devtools.shell import ROOT, Command, DevError, UsageError, lock, succeeds

Tally = Counter[str]
OUTCOMES = ("passed", "failed", "skipped")
# A framework changes its ways once it has a device, so each of these gets a process of its own.
ADAPTER_TESTS = sorted(
    str(path.parent.relative_to(ROOT)) for path in ROOT.glob("tests/frameworks/*/conftest.py")
)
OTHER_FRAMEWORK_TESTS = ["tests/frameworks", *(f"--ignore={folder}" for folder in ADAPTER_TESTS)]
WHEEL_TESTS = "tests/python/test_wheel.py"


def checked(tally: Tally, runner_succeeded: bool) -> Tally:
    """A runner that failed, or found no test, counts as a failure even if no test did."""
    if not runner_succeeded or tally.total() == 0:
        tally["failed"] = max(tally["failed"], 1)
    return tally


def run_meson(build: Build, *options: str) -> Tally:
    log = build.folder / "meson-logs/testlog.json"
    with lock("tests"):
        log.unlink(missing_ok=True)
        command = build.meson("test", "--print-errorlogs", *options)
        succeeded = succeeds(command, CCACHE | nvrtc.environment(), results=True)
        lines = log.read_text().splitlines() if log.exists() else []
    outcomes = {"OK": "passed", "EXPECTEDFAIL": "passed", "SKIP": "skipped"}
    tally = Counter(outcomes.get(json.loads(line)["result"], "failed") for line in lines)
    return checked(tally, succeeded)


def run_pytest(*arguments: str, **variables: str) -> Tally:
    def outcome(case: ElementTree.Element) -> str:
        tags = {child.tag for child in case}
        if tags & {"failure", "error"}:
            return "failed"
        return "skipped" if "skipped" in tags else "passed"

    with tempfile.TemporaryDirectory() as scratch:
        report = Path(scratch) / "report.xml"
        command = [str(virtualenv.PYTHON), "-m", "pytest", f"--junitxml={report}", *arguments]
        succeeded = succeeds(command, MAIN_BUILD.python_environment() | variables, results=True)
        cases = ElementTree.parse(report).iter("testcase") if report.exists() else []
        return checked(Counter(map(outcome, cases)), succeeded)


def run_program(command: Command) -> Tally:
    return Counter(["passed" if succeeds(command, results=True) else "failed"])


def quick() -> Tally:
    prepare(packages.TEST, ["runtime", "test"], tests=True)
    MAIN_BUILD.compile()
    tally = run_meson(MAIN_BUILD, "--no-rebuild", "--no-suite=full")
    return tally + run_pytest("tests/abi", "tests/python")


def frameworks() -> Tally:
    prepare(packages.TEST, ["runtime", "test", "frameworks"], tests=True)
    MAIN_BUILD.compile()
    return sum(map(run_pytest, ADAPTER_TESTS), run_pytest(*OTHER_FRAMEWORK_TESTS))


def long() -> Tally:
    prepare(packages.TEST, ["runtime", "test"], tests=True)
    MAIN_BUILD.compile()
    tally = run_meson(MAIN_BUILD, "--no-rebuild", "--suite=full")
    tally += run_pytest("-m", "full", "tests/python", f"--ignore={WHEEL_TESTS}")
    seeded = ["tests/python/test_random_graphs.py", "tests/python/test_random_shapes.py"]
    return tally + run_pytest(*seeded, TENON_RANDOM_GRAPHS="1000")


def models() -> Tally:
    prepare(packages.TEST, ["runtime", "test", "frameworks"], tests=True)
    MAIN_BUILD.compile()
    return run_pytest("-m", "full", *OTHER_FRAMEWORK_TESTS)


def training() -> Tally:
    prepare(packages.TRAINING, ["runtime", "test", "frameworks", "reviews"], tests=True)
    MAIN_BUILD.compile()
    options = ["-m", "full", "--capture=tee-sys"]
    return sum((run_pytest(*options, folder) for folder in ADAPTER_TESTS), Tally())


def wheel() -> Tally:
    prepare(packages.WHEEL, ["runtime", "test", "frameworks"])
    MAIN_BUILD.compile(MAIN_BUILD.product_targets(python=True))
    return run_pytest("-m", "full", WHEEL_TESTS)


def sanitized(name: str, sanitizers: str, *selection: str) -> Tally:
    options = [f"-Db_sanitize={sanitizers}", "-Db_lundef=false", "-Dpython=disabled"]
    # Alone, each source also shows that it includes what it needs.
    options.append("-Dunity=off")
    flags = "-g1 -fno-sanitize-recover=all"
    options += ["-Doptimization=1", f"-Dc_args={flags}", f"-Dcpp_args={flags}"]
    build = Build(ROOT / "build" / name, options)
    prepare(packages.TEST, [], tests=True, build=build)
    build.compile(build.product_targets())
    # Meson builds the selected tests itself.
    return run_meson(build, "--timeout-multiplier=10", "--no-suite=full", *selection)


def fuzz() -> Tally:
    return Counter("passed" if survived else "failed" for survived in fuzzing.run_targets())


FULL_PARTS: dict[str, Callable[[], Tally]] = {
    "long": long,
    "models": models,
    "training": training,
    "asan": lambda: sanitized("asan", "address,undefined"),
    "tsan": lambda: sanitized("tsan", "thread", "--suite=threads"),
    "fuzz": fuzz,
    "wheel": wheel,
    "gcc": lambda: run_program(portability.with_compiler("gcc")),
    "clang": lambda: run_program(portability.with_compiler("clang")),
    "aarch64": lambda: run_program(portability.on_aarch64()),
    "nehalem": lambda: run_program(portability.on_nehalem()),
}


def main(arguments: list[str]) -> None:
    match arguments:
        case []:
            tally = quick()
        case ["frameworks"]:
            tally = frameworks()
        case ["full", *parts] if set(parts) <= set(FULL_PARTS):
            tally = sum((FULL_PARTS[part]() for part in parts or FULL_PARTS), Tally())
        case _:
            raise UsageError(f"test takes frameworks, or full and any of {', '.join(FULL_PARTS)}")

    print(", ".join(f"{tally[outcome]} {outcome}" for outcome in OUTCOMES), flush=True)
    if path := os.environ.get("TENON_TEST_TALLY"):
        with Path(path).open("a") as file:
            print(*(tally[outcome] for outcome in OUTCOMES), file=file)
    if tally["failed"]:
        raise DevError("tests failed")
