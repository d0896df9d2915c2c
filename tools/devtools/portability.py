"""Builds for other compilers and processors, and the commands that run the quick kit on them."""

import shutil
from pathlib import Path

from devtools import packages
from devtools.build import MAIN_BUILD, Build, prepare
from devtools.packages import Package
from devtools.shell import ROOT, Command, DevError, call, lock, say

ARM_TRIPLET = "aarch64-linux-gnu"
ARM_TOOLS = [
    Package(f"g++-{ARM_TRIPLET}", program=f"{ARM_TRIPLET}-g++"),
    Package("qemu-user", program="qemu-aarch64"),
]
# The C and C++ compilers of each native build, and the package that has them.
COMPILERS = {
    "gcc": ("gcc", "g++", "g++"),
    "clang": ("clang-22", "clang++-22", "clang-22"),
}
# Emulation is tens of times slower than the processor.
EMULATED_TIMEOUT = "--timeout=1200"


def quick_kit(build: Build) -> Command:
    program = build.folder / "tests/conformance/tenon-conformance"
    return [program, "--device=cpu", "--quick", "--profile=training"]


def write_machine_file(name: str, c: str, cpp: str, rest: str = "") -> Path:
    cache = ["ccache"] if shutil.which("ccache") else []
    text = f"[binaries]\nc = {[*cache, c]}\ncpp = {[*cache, cpp]}\n{rest}"
    path = ROOT / "build" / f"{name}.ini"
    path.parent.mkdir(exist_ok=True)
    # Meson configures again whenever the file is touched.
    if not path.exists() or path.read_text() != text:
        path.write_text(text)
    return path


def build_product(name: str, system: list[Package], *options: str) -> Build:
    """Builds all that would be installed, with every warning an error."""
    build = Build(ROOT / "build" / name, ["-Dwerror=true", *options])
    prepare(system, [], build=build)
    build.compile(build.installed_targets())
    return build


def with_compiler(name: str) -> Command:
    c, cpp, package = COMPILERS[name]
    native_file = write_machine_file(name, c, cpp)
    system = [*packages.TEST, Package(package, program=cpp)]
    return quick_kit(build_product(name, system, f"--native-file={native_file}"))


def unpack_arm_libraries(root: Path) -> None:
    """Unpacks Debian's arm64 libraries into a folder.

    Installing them instead would force the machine's own C library to the same version.
    """
    if root.exists():
        return
    if not shutil.which("apt-get"):
        raise DevError("the aarch64 build takes its libraries from Debian, and apt-get is missing")
    say("fetching the libraries for aarch64")
    work = root.with_suffix(".partial")
    shutil.rmtree(work, ignore_errors=True)
    for folder in ("lists/partial", "archives/partial"):
        (work / folder).mkdir(parents=True)
    (work / "status").touch()
    settings = {
        "APT::Architecture": "arm64",
        "APT::Architectures": "arm64",
        "Dir::Cache": work,
        "Dir::State": work,
        "Dir::State::status": work / "status",
    }
    apt = ["apt-get", "-qq", *(f"--option={name}={value}" for name, value in settings.items())]
    libraries = [package.debian_name for package in packages.BUILD if package.header]
    call([*apt, "update"])
    call([*apt, "install", "--download-only", "--no-install-recommends", *libraries])
    for archive in sorted(work.glob("archives/*.deb")):
        call(["dpkg-deb", "--extract", archive, work / "root"])
    (work / "root").rename(root)
    shutil.rmtree(work)


def on_aarch64() -> Command:
    root = ROOT / "build/aarch64-root"
    with lock("build"):
        unpack_arm_libraries(root)
    sysroot = [f"--sysroot={root}"]
    descriptions = [f"{root}/usr/lib/{ARM_TRIPLET}/pkgconfig", f"{root}/usr/share/pkgconfig"]
    rest = f"""\
ar = '{ARM_TRIPLET}-ar'
strip = '{ARM_TRIPLET}-strip'
pkg-config = 'pkg-config'

[built-in options]
cpp_args = {sysroot}
cpp_link_args = {sysroot}

[properties]
sys_root = '{root}'
pkg_config_libdir = {descriptions}

[host_machine]
system = 'linux'
cpu_family = 'aarch64'
cpu = 'aarch64'
endian = 'little'
"""
    cross_file = write_machine_file("aarch64", f"{ARM_TRIPLET}-gcc", f"{ARM_TRIPLET}-g++", rest)
    left_out = [f"-D{part}=disabled" for part in ("python", "opencl", "mpi")]
    system = [*packages.BUILD, *ARM_TOOLS]
    build = build_product("aarch64", system, f"--cross-file={cross_file}", *left_out)
    # This core has only the first AArch64 instructions, so any later one is fatal.
    return ["qemu-aarch64", "-cpu", "cortex-a57", "-L", root, *quick_kit(build), EMULATED_TIMEOUT]


def on_nehalem() -> Command:
    """The ordinary build, on a processor without AVX."""
    prepare([*packages.BUILD, Package("qemu-user", program="qemu-x86_64")], [])
    MAIN_BUILD.compile(MAIN_BUILD.product_targets(subcommand="conformance"))
    return ["qemu-x86_64", "-cpu", "Nehalem", *quick_kit(MAIN_BUILD), EMULATED_TIMEOUT]
