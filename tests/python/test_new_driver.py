"""`tenon new-driver`, and the driver that it writes."""

import json
import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest

import tenon


def test_the_project_is_short_and_carries_its_name(cli, tmp_path):
    # This name holds the template's own.
    cli("new-driver", "mychip_2", cwd=tmp_path)
    files = {path.name: path.read_text() for path in (tmp_path / "mychip_2").iterdir()}
    assert set(files) == {"README.md", "driver.c", "meson.build", "mychip_2.toml"}
    text = "".join(files.values())
    assert text.count("\n") <= 300
    assert set(re.findall(r"mychip\w*", text)) == {"mychip_2"}


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        *((name, "lower-case") for name in ("", "Acme", "2x", "_x", "a-b", "a/b", "..", "é", "-f")),
        ("a" * 65, "the most is 64"),
    ],
)
def test_a_bad_name_is_refused(cli, tmp_path, name, cause):
    assert cause in cli("new-driver", name, cwd=tmp_path, status=1).stderr
    assert not list(tmp_path.iterdir())


def test_the_name_of_every_shipped_driver_is_refused(cli, root, tmp_path):
    names = {path.parent.name for path in root.glob("drivers/*/meson.build")} - {"common"}
    assert "cpu" in names
    for name in names:
        assert "already has a driver" in cli("new-driver", name, cwd=tmp_path, status=1).stderr


def test_nothing_is_overwritten(cli, tmp_path):
    (tmp_path / "folder").mkdir()
    kept = [tmp_path / "folder/driver.c", tmp_path / "file"]
    for path in kept:
        path.write_text("mine")
    (tmp_path / "link").symlink_to("nowhere")
    for name in ("folder", "file", "link"):
        assert "exists" in cli("new-driver", name, cwd=tmp_path, status=1).stderr
    assert [path.read_text() for path in kept] == ["mine", "mine"]
    assert len(list(tmp_path.rglob("*"))) == 4


def test_usage(cli):
    assert cli("new-driver", status=2).stderr == cli("new-driver", "--help").stdout != ""


def test_the_driver_passes_the_kit(vendor, tmp_path):
    report = tmp_path / "report.json"
    vendor("meson", "test", "-C", "build", "--test-args", shlex.join(["--json", str(report)]))
    cases = json.loads(report.read_text())["cases"]
    assert {case["outcome"] for case in cases} == {"pass", "unsupported"}
    passed = [case["name"] for case in cases if case["outcome"] == "pass"]
    assert any(name.startswith("runtime/") for name in passed)
    assert any("/add/f32/" in name for name in passed)
    assert "collectives/all_reduce/long/ranks=4" in passed


@pytest.fixture
def python(vendor):
    """Runs a script in a new process, since this one has already read the manifests."""
    launcher = ["env", f"PYTHONPATH={Path(tenon.__file__).parents[1]}", sys.executable, "-c"]
    return lambda *arguments: vendor(*launcher, *arguments).stdout


FEED = """
import sys
import numpy as np
import tenon
model = tenon.LanguageModel(sys.argv[1], device="acme", fallback=True)
np.save(sys.argv[2], [model.feed(ids) for ids in ([5, 9, 2], [7], [1])])
print(model.query("host_nodes"))
"""


def test_the_driver_runs_gpt2_with_fallback(python, model_folder, tmp_path):
    saved = tmp_path / "logits.npy"
    host_nodes = python(FEED, model_folder, saved)
    assert "attention" in host_nodes
    # The driver has add, which goes to the host only to save copies.
    adds = [line for line in host_nodes.splitlines() if line.startswith("add ")]
    assert all("lies between nodes on the host" in line for line in adds)

    model = tenon.LanguageModel(model_folder, device="cpu")
    expected = np.array([model.feed(ids) for ids in ([5, 9, 2], [7], [1])])
    np.testing.assert_allclose(np.load(saved), expected, rtol=0, atol=1e-5 * abs(expected).max())


UPDATE = """
import tenon
device = tenon.Device("acme", fallback=True)
for values in ([1, 2], [3]):
    x = tenon.tensor(values, "i32", device=device)
    tenon.ops.add(x, tenon.tensor(10, "i32", device=device), out=x)
    print(x.numpy().tolist())
"""


def test_fallback_writes_an_update_back_to_the_device(python):
    assert python(UPDATE) == "[11, 12]\n[13]\n"


def test_the_driver_says_what_it_lacks_without_fallback(vendor, model_folder):
    command = ["tenon", "generate", "--model", model_folder, "--device", "acme", "x"]
    assert "attention" in vendor(*command, status=1).stderr


def test_the_driver_installs_beside_the_others(vendor):
    vendor("meson", "install", "-C", "build")
    report = json.loads(
        vendor("env", "-u", "TENON_DRIVER_PATH", "tenon", "devices", "--json").stdout
    )
    assert "acme" in [device["name"] for device in report["devices"]]


def test_an_application_builds_with_pkg_config(vendor, tmp_path):
    source = tmp_path / "main.c"
    source.write_text(
        "#include <tenon/tenon.h>\nint main(void) { return !tn_status_name(TN_OK); }\n"
    )
    # pkg-config escapes a path for the shell.
    flags = "$(pkg-config --cflags --libs tenon) -Wl,-rpath,$(pkg-config --variable=libdir tenon)"
    vendor("sh", "-c", f'eval cc main.c -o main "{flags}"', cwd=tmp_path)
    vendor(tmp_path / "main")
    assert vendor("pkg-config", "--libs", "tenon-driver").stdout.strip() == ""
