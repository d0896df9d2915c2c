"""Each shared object exports what its header declares, and nothing else."""

import re
import subprocess
import tomllib

import pytest


def declared(root, *headers):
    text = "".join((root / "api/include/tenon" / header).read_text() for header in headers)
    names = set(re.findall(r"^TN_EXPORT\s[^(;]*?(\w+)\(", text, re.MULTILINE))
    assert names
    return names


def exported(library):
    command = ["nm", "--dynamic", "--defined-only", "--portability", library]
    rows = [line.split() for line in subprocess.check_output(command, text=True).splitlines()]
    # An absolute symbol is the name of a symbol version.
    return {name.partition("@")[0] for name, kind, *_ in rows if kind != "A"}


@pytest.mark.parametrize(
    ("library", "headers"),
    [
        ("hal/libtenon.so", ["tenon.h", "comm.h", "custom.h"]),
        ("bindings/models/libtenon_model.so", ["model.h", "onnx.h"]),
    ],
)
def test_a_library_exports_exactly_its_headers(root, build_dir, library, headers):
    assert exported(build_dir / library) == declared(root, *headers)


def test_only_the_transport_links_mpi(root, build_dir):
    def links_mpi(library):
        return "libmpi" in subprocess.check_output(["ldd", build_dir / library], text=True)

    transport = "drivers/mpi/libtenon_mpi.so"
    assert exported(build_dir / transport) == declared(root, "../../internal/transport.h")
    assert links_mpi(transport)
    assert not links_mpi("hal/libtenon.so")
    assert not links_mpi("bindings/models/libtenon_model.so")


def test_every_driver_exports_one_symbol(root, build_dir):
    [entry] = declared(root, "driver.h")
    manifests = [
        path for path in build_dir.glob("drivers/*/*.toml") if path.stem == path.parent.name
    ]
    modules = [path.parent / tomllib.loads(path.read_text())["module"] for path in manifests]
    exports = {module.name: exported(module) for module in modules}
    assert "libtenon_reference.so" in exports
    assert exports == {name: {entry} for name in exports}
