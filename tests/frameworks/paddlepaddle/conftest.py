"""In these tests `tenon` is the cpu driver, and no kernel may run on Paddle's CPU in its place."""

import os
import sys
from pathlib import Path

import pytest

os.environ["TENON_DEVICE"] = "cpu"
os.environ["FLAGS_enable_api_kernel_fallback"] = "false"  # noqa: SIM112
sys.path.append(str(Path(__file__).parents[3] / "examples/training"))  # for ERNIE-Tiny

import tenon.paddle

# isort: split
import paddle


@pytest.fixture(autouse=True)
def _fresh_state():
    paddle.set_device("tenon")
    paddle.seed(0)


@pytest.fixture(scope="session")
def device_named():
    """Gives Paddle's name for one of Tenon's."""
    names = ["cpu", *(each.name for each in tenon.devices() if each.name != "cpu")]
    return lambda name: f"tenon:{names.index(name)}"
