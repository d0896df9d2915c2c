"""In these tests `tenon` is the cpu driver, and strict mode is on."""

import os
import subprocess
import sys
import textwrap

import pytest
import torch

import tenon.torch

os.environ["TENON_DEVICE"] = "cpu"


@pytest.fixture(autouse=True)
def _fresh_state():
    tenon.torch.set_strict(True)
    torch.manual_seed(0)
    torch._dynamo.reset()


@pytest.fixture(scope="session")
def device_named():
    """Gives the PyTorch device for one of Tenon's names."""
    names = ["cpu", *(each.name for each in tenon.devices() if each.name != "cpu")]
    return lambda name: torch.device("tenon", names.index(name))


@pytest.fixture
def python(tmp_path):
    """Runs a script in a process of its own, and gives what it printed. None unsets a variable."""

    def run(script, **variables):
        path = tmp_path / "script.py"
        path.write_text(textwrap.dedent(script))
        environment = {name: value for name, value in (os.environ | variables).items() if value}
        result = subprocess.run(
            [sys.executable, path],
            capture_output=True,
            text=True,
            env=environment,
            cwd=tmp_path,
            timeout=300,
        )
        assert result.returncode == 0, result.stderr
        return result.stdout.strip()

    return run
