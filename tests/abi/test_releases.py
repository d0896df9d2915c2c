"""What was written or stored with a release works with this build."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path
from unittest.mock import ANY

import pytest

from surface import headers, release

HERE = Path(__file__).parent
# The kernels of every family, and fused ones.
OPENCL_CASES = ["--quick", "--filter", "operators/*/plain", "--filter", "models/llama"]


@pytest.fixture(scope="module", params=sorted(path.name for path in release.RELEASES.iterdir()))
def version(request):
    return request.param


def build(version, source, target, *options):
    include = release.RELEASES / version / "include"
    subprocess.check_call(
        [*headers.COMPILER, "-std=c99", f"-I{include}", source, "-o", target, *options]
    )
    return target


def build_driver(version, source, folder):
    build(version, source, folder / "libtenon_mychip.so", "-shared", "-fPIC")
    shutil.copy(HERE / "releases" / version / "mychip.toml", folder)
    return {"TENON_DRIVER_PATH": str(folder)}


@pytest.fixture(scope="module")
def old_driver(version, tmp_path_factory):
    source = HERE / "releases" / version / "driver.c"
    return build_driver(version, source, tmp_path_factory.mktemp("driver"))


@pytest.fixture(scope="module")
def application(version, build_dir, tmp_path_factory):
    """Gives a function that runs it on a device, and gives where its own operator ran."""
    libraries = {"tenon": build_dir / "hal", "tenon_model": build_dir / "bindings/models"}
    options = [
        word
        for name, folder in libraries.items()
        for word in (f"-L{folder}", f"-l{name}", f"-Wl,-rpath,{folder}")
    ]
    source = HERE / "releases" / version / "application.c"
    program = build(version, source, tmp_path_factory.mktemp("application") / "program", *options)
    return lambda device, **variables: subprocess.check_output(
        [program, device], text=True, env=os.environ | variables
    ).strip()


@pytest.fixture
def conformance(cli, tmp_path):
    """Gives the report of a run."""

    def run(*arguments, **options):
        cli("conformance", "--json", tmp_path / "report.json", *arguments, **options)
        return json.loads((tmp_path / "report.json").read_text())

    return run


def outcomes(report):
    return {case["name"]: case["outcome"] for case in report["cases"]}


def test_its_application_runs(application):
    assert application("cpu") == "host"


def test_its_application_builds_a_kernel_in_its_dialect(application):
    assert application("opencl") == "portable"


def test_its_application_runs_on_its_driver(application, old_driver):
    assert application("mychip", **old_driver) == "host"


def test_its_cpp_names_compile(version, root, tmp_path):
    def check_against(folder):
        command = [*shlex.split(os.environ.get("CXX", "c++")), "-std=c++20", "-fsyntax-only"]
        command += [f"-I{release.HEADERS}", f"-I{folder}"]
        source = HERE / "releases" / version / "cpp_names.cpp"
        return subprocess.run([*command, source], capture_output=True, text=True)

    current = root / "bindings/cpp/include"
    result = check_against(current)
    assert result.returncode == 0, result.stderr

    planted = shutil.copytree(current, tmp_path / "include") / "tenon/cpp/stream.hpp"
    planted.write_text(planted.read_text().replace("clear_error()", "clear_error(bool wait)"))
    assert "clear_error" in check_against(tmp_path / "include").stderr


def check_driver(conformance, variables):
    cases = ["--quick", "--filter", "runtime/", "--filter", "operators/add/f32/"]
    report = conformance("--device", "mychip", *cases, env=variables)
    assert outcomes(report)["operators/add/f32/plain"] == "pass"


def test_its_driver_passes_the_kit(conformance, old_driver):
    check_driver(conformance, old_driver)


def test_a_driver_that_pretends_to_be_newer_passes_the_kit(conformance, tmp_path):
    variables = build_driver("1.0", HERE / "newer_driver.c", tmp_path)
    with (tmp_path / "mychip.toml").open("a") as manifest:
        manifest.write('abi_minor = 100\ncolour = "green"\n')
    check_driver(conformance, variables)
    cases = ["--filter", "operators/add/f32/plain", "--filter", "operators/mul/f32/plain"]
    added, multiplied = conformance("--device", "mychip", *cases, env=variables)["cases"]
    assert added["placement"] == "native"
    assert "the attribute saturating, which this Tenon lacks" in multiplied["message"]


def test_its_opencl_header_runs_the_current_kernels(version, conformance, build_dir, tmp_path):
    header = release.RELEASES / version / "opencl.h"
    driver = ["--driver", build_dir / "tests/abi/libtenon_opencl_with_header.so"]
    report = conformance(*driver, *OPENCL_CASES, env={"TARGET_HEADER": str(header)})
    assert set(outcomes(report).values()) == {"pass"}

    # As if the kernels had come to need a name that the header lacks.
    (tmp_path / "lacking.h").write_text(header.read_text().replace("tn_f32_to_bits", "tn_bits_of"))
    one_case = ["--filter", "operators/cast/f32/plain"]
    lacking = {"TARGET_HEADER": str(tmp_path / "lacking.h")}
    [case] = conformance(*driver, *one_case, env=lacking, status=1)["cases"]
    assert "tn_f32_to_bits" in case["message"]


def shape_of(value):
    """The paths to the leaves of a JSON value, with their types."""
    if isinstance(value, dict):
        return {(key, *rest) for key, each in value.items() for rest in shape_of(each)}
    if isinstance(value, list):
        return {rest for each in value for rest in shape_of(each)}
    return {(type(value).__name__.replace("int", "float"),)}


def test_its_waivers_and_profile_are_read_and_its_report_is_still_written(version, conformance):
    stored = HERE / "releases" / version
    report = conformance(
        *("--device", "sim", "--option", f"profile={stored / 'profile.toml'}"),
        *("--waivers", stored / "waivers.toml"),
        *("--filter", "operators/add/f32/plain", "--filter", "operators/add/bf16/plain"),
        status=1,
    )
    recorded = json.loads((stored / "report.json").read_text())
    assert outcomes(report) == outcomes(recorded)
    assert set(outcomes(report).values()) == {"unexpected_pass", "unsupported"}
    assert report["format"] == recorded["format"]
    assert shape_of(recorded) <= shape_of(report)


def test_the_json_of_its_commands_is_still_written(version, cli):
    stored = HERE / "releases" / version
    for command, recorded in json.loads((stored / "commands.json").read_text()).items():
        report = json.loads(cli(*command.split(), "--json", cwd=stored, status=ANY).stdout)
        assert report["format"] == recorded["format"], command
        assert shape_of(recorded) - shape_of(report) == set(), command
