"""Applications and drivers build against an SDK that was installed and then moved."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

import tenon

MESON = [sys.executable, "-m", "mesonbuild.mesonmain"]
PRODUCT = "58 64\n139 154\n"
MAJOR, MINOR, PATCH = map(int, re.findall(r"\d+", tenon.__version__)[:3])


def run(*command, cwd=None, succeeds=True, **variables):
    environment = os.environ | {name: str(value) for name, value in variables.items()}
    result = subprocess.run(
        command, capture_output=True, text=True, cwd=cwd, env=environment, timeout=300
    )
    assert (result.returncode == 0) == succeeds, result.stdout + result.stderr
    return result.stdout if succeeds else result.stdout + result.stderr


@pytest.fixture(scope="module")
def sdk(install_sdk, tmp_path_factory):
    return install_sdk(tmp_path_factory.mktemp("sdk") / "moved")


@pytest.fixture
def sample(root):
    """The block of docs/installing.md that starts with some words."""
    blocks = re.findall(r"```\w+\n(.*?)```", (root / "docs/installing.md").read_text(), re.DOTALL)
    return lambda start: next(block for block in blocks if block.startswith(start))


@pytest.fixture
def project(root, tmp_path):
    return shutil.copytree(root / "examples", tmp_path / "project")


def test_the_command_works_after_a_move(cli, install_sdk, write_model, tmp_path):
    moved = install_sdk(tmp_path / "a new place")
    program = moved / "bin/tenon"
    (tmp_path / "link").symlink_to(program)

    report = json.loads(cli("devices", "--json", program=tmp_path / "link").stdout)
    assert "cpu" in [entry["name"] for entry in report["devices"]]
    assert all(entry["manifest"].startswith(str(moved)) for entry in report["drivers"])
    model = write_model(tmp_path / "model", script="moved")
    assert cli("generate", "--model", model, "x", program=program).stdout == "moved\n"
    assert "Usage" in cli("conformance", "--help", program=program).stdout
    assert "absent.onnx" in cli("run", "absent.onnx", program=program, status=1).stderr


def test_no_binary_looks_for_a_library_in_a_fixed_place(sdk):
    files = [file for file in sdk.rglob("*") if file.is_file()]
    binaries = [file for file in files if file.read_bytes().startswith(b"\x7fELF")]
    paths = ":".join(re.findall(r"r(?:un)?path: \[(.*)\]", run("readelf", "-d", *binaries)))
    # Open MPI's folder belongs to the system.
    own = [path for path in paths.split(":") if "openmpi" not in path]
    assert own
    assert all(path.startswith("$ORIGIN") for path in own), own


def test_applications_build_with_pkg_config(sdk, sample, project, model_folder):
    c_command = sample("cc matmul.c")
    model_command = c_command.replace("matmul", "generate").replace(
        "libs tenon", "libs tenon-model"
    )
    for command in (c_command, model_command):
        run("sh", "-ec", command, cwd=project, PKG_CONFIG_PATH=sdk / "lib/pkgconfig")
    assert run(project / "matmul") == PRODUCT
    assert re.fullmatch(r"(\d+\s+){16}", run(project / "generate", model_folder, "1"))


def test_applications_and_a_driver_build_with_cmake(install_sdk, sample, project, model_folder):
    sdk = install_sdk(project.with_name("新 位置"))
    run(sdk / "bin/tenon", "new-driver", "acme", cwd=project)
    (project / "CMakeLists.txt").write_text(
        sample("cmake_minimum_required")
        + """
        enable_language(CXX)
        find_package(tenon REQUIRED) # again, as a subproject would
        add_executable(two_streams two_streams.cpp)
        target_link_libraries(two_streams PRIVATE tenon::cpp)
        add_executable(generate generate.c)
        target_link_libraries(generate PRIVATE tenon::model)
        add_library(tenon_acme MODULE acme/driver.c)
        target_link_libraries(tenon_acme PRIVATE tenon::driver)
        install(TARGETS tenon_acme DESTINATION ${tenon_DRIVER_DIR})
        install(FILES acme/acme.toml DESTINATION ${tenon_DRIVER_DIR})
        """
    )
    built = project / "build"
    run("cmake", "-GNinja", "-S", project, "-B", built, f"-DCMAKE_PREFIX_PATH={sdk}")
    run("cmake", "--build", built, "--target", "install")
    assert run(built / "matmul") == PRODUCT
    assert run(built / "two_streams").split() == ["2", "6", "12", "20"]
    assert re.fullmatch(r"(\d+\s+){16}", run(built / "generate", model_folder, "1"))
    assert re.search(r"^acme ", run(sdk / "bin/tenon", "devices"), re.MULTILINE)


@pytest.mark.parametrize(
    ("wanted", "is_served"),
    [
        (f"{MAJOR}", True),
        (f"{MAJOR}.{MINOR}", True),
        (f"{MAJOR}.{MINOR}.{PATCH} EXACT", True),
        (f"{MAJOR}.{MINOR}.{PATCH + 1}", False),
        (f"{MAJOR}.{MINOR + 1}", False),
        (f"{MAJOR + 1}", False),
        ("0.0.1", MAJOR == 0),
        ("0.0.1 EXACT", False),
        (f"0...<{MAJOR + 1}", True),
        (f"0...{tenon.__version__}", True),
        (f"0...<{tenon.__version__}", False),
        (f"{MAJOR + 1}...{MAJOR + 2}", False),
    ],
)
def test_cmake_checks_the_version(sdk, tmp_path, wanted, is_served):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.19)\nproject(application NONE)\n"
        f"find_package(tenon {wanted} REQUIRED)\n"
    )
    output = run(
        "cmake", "-GNinja", f"-DCMAKE_PREFIX_PATH={sdk}", ".", cwd=tmp_path, succeeds=is_served
    )
    assert is_served or f"version: {tenon.__version__}" in output


def test_a_build_names_every_missing_package_at_once(root, tmp_path):
    (tmp_path / "empty").mkdir()
    hidden = {"PKG_CONFIG_LIBDIR": tmp_path / "empty", "PKG_CONFIG_PATH": "", "CMAKE": "false"}
    output = run(*MESON, "setup", "-Dcli=enabled", tmp_path / "b", root, succeeds=False, **hidden)
    [error] = [line for line in output.splitlines() if "ERROR" in line]
    assert error.endswith(
        "libcli11-dev libfmt-dev libtbb-dev libtomlplusplus-dev nlohmann-json3-dev"
    )


def rename_dependency(binary, name):
    """As on a machine without that library. Gives the version that the binary wants."""
    contents = binary.read_bytes()
    [version] = set(re.findall(rb"lib%b\.so\.(\d+)\0" % name.encode(), contents))
    binary.write_bytes(contents.replace(f"lib{name}.so".encode(), b"libnot.so"))
    return version.decode()


def test_a_driver_that_lacks_a_library_names_its_package(install_sdk, tmp_path):
    sdk = install_sdk(tmp_path / "sdk")
    version = rename_dependency(sdk / "lib/tenon-drivers/libtenon_cpu.so", "tbb")
    assert re.search(f"cpu: .*install .* libnot{version}$", run(sdk / "bin/tenon", "devices"), re.M)


def test_a_command_that_lacks_a_library_names_its_package(install_sdk, tmp_path):
    sdk = install_sdk(tmp_path / "sdk")
    version = rename_dependency(sdk / "lib/libtenon.so", "fmt")
    output = run(sdk / "bin/tenon", "devices", succeeds=False)
    assert re.fullmatch(f"tenon: .* is missing; install .* libnot{version}\n", output)


def test_an_import_that_lacks_a_library_names_its_package(install_sdk, tmp_path):
    sdk = install_sdk(tmp_path / "sdk")
    version = rename_dependency(sdk / "lib/libtenon.so", "fmt")
    [packages] = sdk.glob("lib/*/site-packages")
    output = run(sys.executable, "-c", "import tenon", succeeds=False, PYTHONPATH=packages)
    assert re.search(f"^ImportError: .*install .* libnot{version}$", output, re.MULTILINE)
