"""./dev test full fuzz: each target of tests/fuzz under libFuzzer and the sanitizers."""

import os

from devtools import packages
from devtools.build import Build, prepare
from devtools.portability import write_machine_file
from devtools.shell import ROOT, say, succeeds

TARGETS = ("onnx", "checkpoint", "small_files", "calls")
CPU_SECONDS = os.environ.get("TENON_FUZZ_SECONDS", "600")
FOLDER = ROOT / "build" / "fuzz"
PROGRAM = "tests/fuzz/fuzz_guided"

FLAGS = [
    "-gline-tables-only",
    "-fsanitize=fuzzer-no-link",
    f"-fsanitize-coverage-ignorelist={ROOT / 'tests/fuzz/uncovered.txt'}",
]
OPTIONS = [
    *("-Db_sanitize=address,undefined", "-Db_lundef=false", "-Dpython=disabled"),
    *("-Doptimization=1", f"-Dcpp_args={' '.join(FLAGS)}"),
]
ENVIRONMENT = {"UBSAN_OPTIONS": "halt_on_error=1:print_stacktrace=1"}


def survives(target: str) -> bool:
    """The corpus is kept, so each run goes on from the last."""
    say(f"fuzzing {target} for {CPU_SECONDS} s of processor time")
    options = ["-max_len=16384", "-len_control=0", "-malloc_limit_mb=512", "-rss_limit_mb=4096"]
    options += ["-verbosity=0", "-print_funcs=0", "-print_final_stats=1"]
    options.append(f"-artifact_prefix={FOLDER}/{target}-")
    # Leaks are looked for at the end. Caches would make libFuzzer look after most inputs.
    options.append("-detect_leaks=0")
    corpus = FOLDER / "corpus" / target
    return succeeds([FOLDER / PROGRAM, target, CPU_SECONDS, corpus, *options], ENVIRONMENT)


def run_targets() -> list[bool]:
    native_file = write_machine_file("clang", "clang-22", "clang++-22")
    build = Build(FOLDER, [f"--native-file={native_file}", *OPTIONS])
    prepare(packages.FUZZ, [], tests=True, build=build)
    build.compile([PROGRAM, "drivers/cpu/libtenon_cpu.so", "drivers/sim/libtenon_sim.so"])
    return [survives(target) for target in TARGETS]
