"""System packages: which each command needs, how to tell that one is there, and installing them.

A package is recognised by what it provides, so a copy from any source counts.
"""

import importlib.util
import os
import shlex
import shutil
import subprocess
import sysconfig
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from devtools.shell import DevError, call, output_of, say

COMPILER = shlex.split(os.environ.get("CXX", "c++"))
FASHION_MNIST = "/usr/share/datasets/fashion-mnist/train-images-idx3-ubyte.gz"


@dataclass(frozen=True)
class Package:
    debian_name: str
    program: str = ""
    header: str = ""
    file: str = ""
    module: str = ""
    pkg_config: str = ""

    def __str__(self) -> str:
        sign = self.program or self.header or self.file or self.module or self.pkg_config
        return f"{self.debian_name} ({sign})"


BUILD = [
    Package("g++", program=COMPILER[0]),
    Package("ninja-build", program="ninja"),
    Package("pkgconf", program="pkg-config"),
    Package("python3-dev", file=f"{sysconfig.get_path('include')}/Python.h"),
    Package("python3-venv", module="ensurepip"),
    Package("libcli11-dev", header="CLI/CLI.hpp"),
    Package("libfmt-dev", header="fmt/core.h"),
    Package("libprotozero-dev", header="protozero/pbf_reader.hpp"),
    Package("libtbb-dev", header="oneapi/tbb.h"),
    Package("libtomlplusplus-dev", header="toml++/toml.h"),
    Package("nlohmann-json3-dev", header="nlohmann/json.hpp"),
]
TEST = [
    *BUILD,
    Package("abigail-tools", program="abidiff"),
    Package("cmake", program="cmake"),  # Meson finds doctest only through it.
    Package("doctest-dev", header="doctest/doctest.h"),
    Package("libstb-dev", header="stb/stb_image.h"),
    Package("ocl-icd-opencl-dev", header="CL/cl.h"),
    Package("pocl-opencl-icd", file="/etc/OpenCL/vendors/pocl.icd"),
    Package("oclgrind", program="oclgrind"),
    Package("libopenmpi-dev", pkg_config="ompi-c"),
    Package("openmpi-bin", program="mpirun"),
    Package("graphviz", program="dot"),
    Package("iproute2", program="ip"),
]
TRAINING = [*TEST, Package("dataset-fashion-mnist", file=FASHION_MNIST)]
WHEEL = [*TEST, Package("git", program="git"), Package("ccache", program="ccache")]
BENCH = [*TEST, Package("libclblast-dev", header="clblast_c.h")]
FUZZ = [
    *TEST,
    Package("clang-22", program="clang++-22"),
    Package("libclang-rt-22-dev", file="/usr/lib/llvm-22/lib/clang/22/include/fuzzer"),
    Package("llvm-22", program="llvm-symbolizer-22"),
]
LINT = [
    Package("git", program="git"),
    Package("clang-format-19", program="clang-format-19"),
    Package("clang-tidy-22", program="clang-tidy-22"),
]
CI = [*BENCH, Package("ccache", program="ccache")]


def visible_headers(headers: Iterable[str]) -> set[str]:
    if not shutil.which(COMPILER[0]):
        return set()
    probe = "".join(f'#if __has_include(<{name}>)\n"{name}"\n#endif\n' for name in headers)
    flags = shlex.split(os.environ.get("CPPFLAGS", ""))
    found = output_of([*COMPILER, *flags, "-E", "-P", "-x", "c++", "-"], probe)
    return {name.strip('"') for name in found.split()}


def missing(packages: Sequence[Package]) -> list[Package]:
    headers = visible_headers(package.header for package in packages if package.header)

    def is_present(package: Package) -> bool:
        if package.program:
            return shutil.which(package.program) is not None
        if package.module:
            return importlib.util.find_spec(package.module) is not None
        if package.file:
            return Path(package.file).exists()
        if package.pkg_config:
            question = ["pkg-config", "--exists", package.pkg_config]
            return shutil.which("pkg-config") is not None and subprocess.call(question) == 0
        return package.header in headers

    return [package for package in dict.fromkeys(packages) if not is_present(package)]


def listing(packages: Iterable[Package]) -> str:
    return "".join(f"\n  {package}" for package in packages)


def ensure(packages: Sequence[Package]) -> None:
    absent = missing(packages)
    if not absent:
        return
    if not (Path("/etc/debian_version").exists() and shutil.which("apt-get")):
        raise DevError(f"install these packages, named here as Debian does:{listing(absent)}")

    names = [package.debian_name for package in absent]
    as_root = [] if os.geteuid() == 0 else ["sudo"]
    if as_root and not shutil.which("sudo"):
        raise DevError(f"sudo is missing, so run this as root: apt-get install {' '.join(names)}")
    say(f"installing system packages: {' '.join(names)}")
    apt = [*as_root, "env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-q"]
    call([*apt, "update"])
    call(
        [*apt, "-o", "DPkg::Lock::Timeout=600", "install", "-y", "--no-install-recommends", *names]
    )

    importlib.invalidate_caches()
    if absent := missing(packages):
        raise DevError(f"still missing after the installation:{listing(absent)}")
