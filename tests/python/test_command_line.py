import json
import os
import subprocess
import sys
from pathlib import Path

import onnx_bytes
import pytest

import tenon


def write_program(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)


def test_version_and_help(cli):
    assert cli("--version").stdout.startswith(f"tenon {tenon.__version__} (ABI 1.")
    help_text = cli("--help").stdout
    names = ("devices", "ops", "generate", "run", "bench", "explain", "compare")
    assert all(f"\n  {name} " in help_text for name in names)
    assert cli("help").stdout == cli(status=2).stderr == help_text
    assert "--json" in cli("help", "devices").stdout
    assert "--top-p" in cli("help", "generate").stdout
    assert "Usage: tenon compare" in cli("help", "compare").stdout


@pytest.mark.parametrize(
    "arguments", [["dance"], ["onnx"], ["devices", "--xml"], ["ops", "--device"]]
)
def test_bad_usage_exits_with_2(cli, arguments):
    result = cli(*arguments, status=2)
    assert result.stdout == ""
    assert arguments[-1] in result.stderr


@pytest.mark.parametrize(
    "command",
    [
        "ops --device",
        "run m.onnx --driver",
        "run m.onnx --output-dir",
        "compare m.onnx --against",
        "conformance --device cpu --list --json",
        "conformance --list --filter",
        "generate --model m x --device",
    ],
)
def test_an_empty_value_is_bad_usage(cli, command):
    words = command.split()
    assert f"{words[-1]}: the value is empty" in cli(*words, "", status=2).stderr


def test_a_flag_cannot_be_abbreviated(cli):
    assert "--temp" in cli("generate", "--model", "m", "x", "--temp=0", status=2).stderr


def test_numbers_are_decimal(cli, tmp_path):
    (tmp_path / "m.onnx").write_bytes(onnx_bytes.chain([("Neg", b"y")]))
    bench = ["bench", tmp_path / "m.onnx", "--device", "cpu", "--json", "--runs"]
    assert json.loads(cli(*bench, "010").stdout)["runs"] == 10
    assert "'0x10' is not a whole number" in cli(*bench, "0x10", status=2).stderr
    assert "'-1' is not a whole number" in cli("conformance", "--seed", "-1", status=2).stderr


def test_two_reports_cannot_share_a_file(cli):
    result = cli("conformance", "--list", "--json", "report", "--html", "./report", status=2)
    assert "one file" in result.stderr


def test_devices_names_a_folder_that_cannot_be_searched(cli, tmp_path):
    result = cli("devices", env={"TENON_DRIVER_PATH": str(tmp_path / "absent")})
    assert f"cannot look for drivers in {tmp_path / 'absent'}" in result.stderr


def test_generate_names_a_module_that_its_python_lacks(cli, tmp_path):
    write_program(tmp_path / "bare", f'exec "{sys.executable}" -S "$@"')
    result = cli("generate", "--help", env={"TENON_PYTHON": str(tmp_path / "bare")}, status=1)
    assert f"No module named 'numpy' (the interpreter is {sys.executable})" in result.stderr


def test_devices_agree_with_the_library(cli):
    report = json.loads(cli("devices", "--json").stdout)
    assert [tenon.DeviceInfo(**entry) for entry in report["devices"]] == tenon.devices()
    rows = cli("devices").stdout.split("\n\n")[0].splitlines()[1:]
    assert [row.split()[0] for row in rows] == [info.name for info in tenon.devices()]


def test_a_skipped_driver_has_its_reason(cli, tmp_path):
    (tmp_path / "broken.toml").write_text("this is not TOML")
    env = {"TENON_DRIVER_PATH": str(tmp_path)}
    drivers = json.loads(cli("devices", "--json", env=env).stdout)["drivers"]
    [reason] = [entry["skipped"] for entry in drivers if entry["manifest"].endswith("broken.toml")]
    assert reason
    assert reason in cli("devices", env=env).stdout


def test_ops_covers_every_operator_and_dtype(cli):
    operators = json.loads(cli("ops", "--device", "reference", "--json").stdout)["operators"]
    assert sorted(operators) == dir(tenon.ops)
    assert operators["exp"] == dict.fromkeys(["f16", "bf16", "f32", "f64"], "native")
    assert set(operators["reshape"].values()) == {"runtime"}
    assert not [name for name in operators if "missing" in operators[name].values()]


def test_ops_shows_what_a_device_lacks(cli):
    output = cli("ops", "--device", "sim", "exp", env={"TENON_SIM_PROFILE": "kunlun"}).stdout
    rows = {row.split()[1]: row.split()[2:] for row in output.splitlines()[1:]}
    assert "f64" in rows["missing"]


@pytest.mark.parametrize("arguments", [["ops", "--device", "abacus"], ["ops", "abacus"]])
def test_an_unknown_name_exits_with_1(cli, arguments):
    assert "abacus" in cli(*arguments, status=1).stderr


def test_output_that_cannot_be_written_is_a_failure(program):
    with Path("/dev/full").open("w") as full:
        result = subprocess.run([program, "devices"], stdout=full, stderr=subprocess.PIPE)
    assert result.returncode == 1
    assert b"No space left" in result.stderr


def test_a_program_on_the_path_is_a_subcommand(cli, tmp_path):
    write_program(tmp_path / "tenon-echo", 'printf "[%s]" "$@"; exit 7')
    write_program(tmp_path / "tenon-generate", "exit 9")
    env = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    assert cli("echo", "--help", "a b", "", status=7, env=env).stdout == "[--help][a b][]"
    assert "\n  echo " in cli("--help", env=env).stdout
    assert "PROMPT" in cli("generate", "--help", env=env).stdout


def test_the_working_directory_is_not_searched(cli, tmp_path):
    write_program(tmp_path / "tenon-echo", "exit 0")
    result = cli("echo", status=2, env={"PATH": f".::{os.environ['PATH']}"}, cwd=tmp_path)
    assert "not a subcommand" in result.stderr
