"""Configuring and compiling Meson build folders."""

import json
import os
import sysconfig
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from devtools import packages, virtualenv
from devtools.shell import (
    IN_CI,
    JOBS,
    ROOT,
    Command,
    DevError,
    call,
    lock,
    output_of,
    say,
    succeeds,
)

# With these, every checkout shares the compiler's cache.
CCACHE = {"CCACHE_BASEDIR": str(ROOT), "CCACHE_NOHASHDIR": "true"}

# The subcommands whose program is not named after them.
SHARED_PROGRAMS = dict.fromkeys(("run", "bench", "explain", "compare"), "tenon-onnx")

# The package that each framework's option builds for.
FRAMEWORKS = {"torch": "torch", "paddle": "paddlepaddle", "mindspore": "mindspore"}

Target = dict[str, Any]


@dataclass(frozen=True)
class Build:
    folder: Path
    options: Sequence[str]

    def meson(self, subcommand: str, *arguments: str) -> Command:
        return [virtualenv.PROGRAMS / "meson", subcommand, "-C", self.folder, *arguments]

    def configure(self, *, tests: bool) -> None:
        """Runs Meson only if the options or the packages differ from last time."""
        stamp = self.folder / "dev-configuration.json"
        configured = (self.folder / "build.ninja").exists()
        previous = json.loads(stamp.read_text()) if configured and stamp.exists() else {}
        tests = tests or previous.get("tests", False)
        versions = {
            option: virtualenv.installed_version(package) for option, package in FRAMEWORKS.items()
        }
        has_python = "-Dpython=enabled" in self.options
        options = [
            *self.options,
            f"-Dtests={str(tests).lower()}",
            # In CI, a part whose dependency is missing must not switch itself off.
            f"-Dauto_features={'enabled' if IN_CI else 'auto'}",
            # They are several GB, so only the commands that need them install them.
            *(
                f"-D{option}={'auto' if version and has_python else 'disabled'}"
                for option, version in versions.items()
            ),
        ]
        current = {
            "tests": tests,
            "options": options,
            "frameworks": versions,
            "absent": [package.debian_name for package in packages.missing(packages.BENCH)],
        }
        if current == previous:
            return
        say(f"configuring {self.folder.relative_to(ROOT)}")
        again = ["--reconfigure", "--clearcache"] if configured else []
        setup: Command = [virtualenv.PROGRAMS / "meson", "setup"]
        if configured and len(previous.get("options", options)) != len(options):
            # Meson refuses an option that is new to a folder until it has read meson.options again.
            call([*setup, "--reconfigure", "-Dauto_features=auto", self.folder], CCACHE)
        call([*setup, *again, *options, self.folder], CCACHE)
        stamp.write_text(json.dumps(current))

    def compile(self, targets: Sequence[str] = ("all", "meson-test-prereq")) -> None:
        ninja: Command = ["ninja", "-C", self.folder, f"-j{JOBS}"]
        with lock("build"):
            if "no work to do" in output_of([*ninja, "-n", *targets]):
                return
            if not succeeds([*ninja, *targets], CCACHE):
                raise DevError("the build failed")

    def targets(self) -> list[Target]:
        self.compile(["build.ninja"])
        targets: list[Target] = json.loads(
            (self.folder / "meson-info/intro-targets.json").read_text()
        )
        return targets

    def outputs(self, targets: Iterable[Target]) -> list[str]:
        files = (Path(file) for target in targets for file in target["filename"])
        return [str(file.relative_to(self.folder)) for file in files]

    def installed_targets(self) -> list[str]:
        return self.outputs(target for target in self.targets() if target["installed"])

    def product_targets(self, *, subcommand: str = "", python: bool = False) -> list[str]:
        """The libraries, the drivers and `tenon`, with one subcommand's program and no tests."""
        program = SHARED_PROGRAMS.get(subcommand, f"tenon-{subcommand}")

        def is_needed(target: Target) -> bool:
            source = Path(target["defined_in"]).relative_to(ROOT)
            if target["type"] == "executable":
                return target["name"] in ("tenon", program)
            if source.is_relative_to("bindings/python"):
                return python
            is_product = source.parts[0] not in ("tests", "examples")
            return is_product and target["build_by_default"] and target["type"] != "static library"

        return self.outputs(filter(is_needed, self.targets()))

    def python_environment(self) -> dict[str, str]:
        paths = [str(self.folder / "bindings/python"), os.environ.get("PYTHONPATH")]
        return {
            "PYTHONPATH": os.pathsep.join(filter(None, paths)),
            "TENON_BUILD_DIR": str(self.folder),
        }


SITE_PACKAGES = f"lib/python{sysconfig.get_python_version()}/site-packages"
MAIN_BUILD = Build(
    ROOT / "build", ["--prefix=/", "-Dpython=enabled", f"-Dpython.platlibdir={SITE_PACKAGES}"]
)


def prepare(
    system: Sequence[packages.Package],
    groups: Sequence[str],
    *,
    tests: bool = False,
    build: Build = MAIN_BUILD,
) -> None:
    """Installs system packages and dependency groups, and configures the build."""
    with lock("build"):
        packages.ensure([*system, *packages.CI] if IN_CI else system)
        virtualenv.ensure(["build", *groups])
        build.configure(tests=tests)
