"""Dependencies run one way, in includes and on link lines."""

import json
import os
import re
from pathlib import Path

import pytest

DRIVER_HEADERS = [
    f"api/include/tenon/{name}.h"
    for name in ("types", "driver", "driver_collectives", "driver_kernels", "driver_subgraphs")
]
RUNTIME_HEADERS = [f"api/include/tenon/{name}.h" for name in ("types", "tenon", "comm", "custom")]
TRANSPORT = "api/internal/transport.h"
CLIENT = [
    *RUNTIME_HEADERS,
    "api/include/tenon/model.h",
    "api/include/tenon/onnx.h",
    "bindings/",
    "common/",
    "hal/libtenon.so",
]
# The paths that each part may use, besides its own. The first match counts, and each driver is a
# part.
ALLOWED = {
    "api/": [],
    "common/": [],
    "kernels/": DRIVER_HEADERS,
    "hal/": [
        *DRIVER_HEADERS,
        *RUNTIME_HEADERS,
        TRANSPORT,
        "common/",
        "kernels/portable/",
        "kernels/primitives/",
    ],
    "drivers/mpi/": [*DRIVER_HEADERS, TRANSPORT, "kernels/", "drivers/common/"],
    "drivers/": [*DRIVER_HEADERS, "common/", "kernels/", "drivers/common/"],
    "bindings/cli/new_driver/template/": DRIVER_HEADERS,
    "bindings/": CLIENT,
    "examples/": CLIENT,
    "tests/conformance/tests/": [*CLIENT, "tests/conformance/", "tests/support/"],
    "tests/conformance/": CLIENT,
}
INCLUDE_FOLDERS = ["", "api/include", "bindings/cpp/include"]
SOURCE_SUFFIXES = {".c", ".h", ".cpp", ".hpp", ".inc", ".cl", ".cu"}
VENDORS_AND_MODELS = re.compile(
    r"cuda|cublas|nvrtc|nvidia|opencl|\bCL/|tbb|ascend(?!ing)|cambricon|kunlun|llama|gpt.?2|qwen",
    re.IGNORECASE,
)


def may_use(user, used):
    """Both are paths from the root of the source tree, or of the build tree, which mirrors it."""
    part = next((part for part in ALLOWED if user.startswith(part)), None)
    if part is None:
        return True
    own = "/".join(user.split("/")[:2]) + "/" if part == "drivers/" else part
    return used.startswith((own, *ALLOWED[part]))


def code_of(path):
    return re.sub(r"/\*.*?\*/|//[^\n]*", "", path.read_text(encoding="utf-8"), flags=re.DOTALL)


def include_violations(root):
    files = {path for part in ALLOWED for path in (root / part).rglob("*")}
    sources = sorted(path for path in files if path.suffix in SOURCE_SUFFIXES)
    assert sources
    for path in sources:
        user = str(path.relative_to(root))
        code = code_of(path)
        for name in re.findall(r'^\s*#\s*include\s*[<"](.*?)[>"]', code, re.MULTILINE):
            places = [path.parent / name, *(root / folder / name for folder in INCLUDE_FOLDERS)]
            found = next((place for place in places if place.is_file()), None)
            if found and not may_use(user, os.path.relpath(found, root)):
                yield f"{user} includes {name}"
            if not found and user.startswith("api/") and name != "stdint.h":
                yield f"{user} includes {name}"
        if user.startswith("hal/") and (word := VENDORS_AND_MODELS.search(code)):
            yield f"{user} names {word.group()}"


def link_violations(targets, root, build_dir):
    for target in targets:
        user = os.path.relpath(target["filename"][0], build_dir)
        for step in target["target_sources"]:
            words = step["parameters"] if "linker" in step else []
            libraries = [word for word in words if re.search(r"^-l|\.(a|o|so[.\d]*)$", word)]
            for library in libraries:
                if (not library.startswith(("-", "/")) and not may_use(user, library)) or (
                    user.startswith("hal/") and VENDORS_AND_MODELS.search(Path(library).name)
                ):
                    yield f"{user} links {library}"
            for source in step["sources"] if "compiler" in step else []:
                used = os.path.relpath(source, root)
                is_ours = used.startswith((*ALLOWED, "tests/"))
                if is_ours and Path(used).suffix in SOURCE_SUFFIXES and not may_use(user, used):
                    yield f"{user} compiles {used}"


@pytest.fixture
def targets(build_dir):
    return json.loads((build_dir / "meson-info/intro-targets.json").read_text())


def test_includes_run_one_way(root):
    assert list(include_violations(root)) == []


def test_link_lines_run_one_way(targets, root, build_dir):
    assert list(link_violations(targets, root, build_dir)) == []


@pytest.mark.parametrize(
    ("path", "line"),
    [
        ("api/include/tenon/planted.h", "#include <vector>"),
        ("kernels/cpu/planted.cpp", '#include "drivers/cpu/inner.h"'),
        ("kernels/cpu/planted.cpp", '#include "hal/inner.h"'),
        ("hal/planted.cpp", '#include "drivers/cpu/inner.h"'),
        ("hal/planted.cpp", "#include <CL/cl.h>"),
        ("hal/planted.cpp", 'bool special = name == "llama";'),
        ("drivers/sim/planted.cpp", "#include <tenon/tenon.h>"),
        ("drivers/sim/planted.cpp", '#include "../cpu/inner.h"'),
        ("drivers/common/planted.h", '#  include "drivers/cpu/inner.h"'),
        ("bindings/cli/planted.cpp", '#include "hal/inner.h"'),
        ("examples/planted.c", '#include "../hal/inner.h"'),
        ("tests/conformance/planted.cpp", '#include "drivers/cpu/inner.h"'),
    ],
)
def test_a_planted_include_is_found(tmp_path, path, line):
    files = {"hal/inner.h": "", "drivers/cpu/inner.h": "", "api/include/tenon/tenon.h": ""}
    for name, text in {**files, path: line}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    [violation] = include_violations(tmp_path)
    assert violation.startswith(path)


@pytest.mark.parametrize(
    ("name", "library"),
    [
        ("tenon_reference", "hal/libtenon.so.1"),
        ("tenon_reference", "drivers/cpu/libtenon_cpu.so"),
        ("tenon_model", "hal/libinternals.a"),
    ],
)
def test_a_planted_library_is_found(targets, root, build_dir, name, library):
    [target] = [target for target in targets if target["name"] == name]
    [link] = [step for step in target["target_sources"] if "linker" in step]
    link["parameters"].append(library)
    [violation] = link_violations([target], root, build_dir)
    assert violation.endswith(f"links {library}")
