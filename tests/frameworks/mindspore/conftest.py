"""Strict mode is on in these tests. What they compare with comes from processes without Tenon."""

import functools
import pickle
import subprocess
import sys
from pathlib import Path

import pytest

import tenon.mindspore

PEER = """
import importlib, pickle, sys
module, function, path, *arguments = sys.argv[1:]
result = getattr(importlib.import_module(module), function)(*arguments)
assert "tenon" not in sys.modules
with open(path, "wb") as file:
    pickle.dump(result, file)
"""


@pytest.fixture(scope="session")
def without_tenon(tmp_path_factory):
    """Gives what a function of a module in this folder returns, in a process of its own."""

    @functools.cache
    def call(module, function, *arguments):
        path = tmp_path_factory.mktemp("peer") / "result"
        command = [sys.executable, "-B", "-c", PEER, module, function, path, *arguments]
        folder = Path(__file__).parent
        result = subprocess.run(command, capture_output=True, text=True, cwd=folder, timeout=600)
        assert result.returncode == 0, result.stderr
        return pickle.loads(path.read_bytes())

    return call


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
