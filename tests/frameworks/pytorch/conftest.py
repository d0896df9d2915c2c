"""In these tests `tenon` is the cpu driver, and strict mode is on."""

import os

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
