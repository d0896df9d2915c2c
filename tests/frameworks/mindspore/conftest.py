"""Strict mode is on in these tests. What they compare with comes from processes without Tenon."""

import functools
import pickle
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import networks
import pytest

import tenon.mindspore

PEER = """
import importlib, pathlib, pickle, sys
path = pathlib.Path(sys.argv[2])
results = importlib.import_module(sys.argv[1]).run_all(pickle.loads(path.read_bytes()))
assert "tenon" not in sys.modules
path.write_bytes(pickle.dumps(results))
"""


def run_without_tenon(module, argument):
    with tempfile.NamedTemporaryFile() as file:
        path = Path(file.name)
        path.write_bytes(pickle.dumps(argument))
        command = [sys.executable, "-B", "-c", PEER, module, path]
        folder = Path(__file__).parent
        result = subprocess.run(command, capture_output=True, text=True, cwd=folder, timeout=600)
        assert result.returncode == 0, result.stderr
        return pickle.loads(path.read_bytes())


class Peers(NamedTuple):
    """The tensors of each case and network, by its name."""

    pytorch: dict
    cpu: dict
    branches: dict  # for each ReLU of a network, where its input is positive in f64


@pytest.fixture(scope="session")
def peers():
    @functools.cache
    def run(names=tuple(networks.QUICK)):
        exact, branches = run_without_tenon("pytorch_peer", names)
        return Peers(exact, run_without_tenon("stock_cases", branches), branches)

    return run


@pytest.fixture(autouse=True)
def device(request, tmp_path, monkeypatch):
    """It is `cpu`, unless the test has an indirect parameter of this name."""
    monkeypatch.chdir(tmp_path)  # MindSpore leaves files when a graph fails
    name = getattr(request, "param", "cpu")
    if tenon.mindspore.get_device_name() != name:
        tenon.mindspore.set_device(name)
    tenon.mindspore.set_strict(True)
    return name


@pytest.fixture
def launched():
    """Gives the operators that have run on the device, and in MindSpore's kernels, in this test."""
    before = tenon.mindspore.launch_counts()

    def since():
        counts = tenon.mindspore.launch_counts()
        return (
            {name for name, count in counts.items() if count.device > before[name].device},
            {name for name, count in counts.items() if count.host > before[name].host},
        )

    return since
