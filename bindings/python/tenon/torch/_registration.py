"""Tells PyTorch about the device, its operators, its compiler and its collectives."""

import atexit
import contextlib
from pathlib import Path
from types import ModuleType
from typing import Any

import torch
import torch._dynamo

from tenon import _native
from tenon._device import runtime
from tenon.torch import (
    _compiler,
    _distributed,
    _eager,
    _extension,
    _rules,
    _sized_by_data,
    _synchronized_batch_norm,
    _table,
    _trace,
    _transformer_layers,
)

NAME = "tenon"
# PyTorch asks its taggers in rising order, and that of its own for this device is 23.
_TAGGER_PRIORITY = 15
# PyTorch's composition of these refuses an outside device, where it should ask the fallback.
_HOST_OPERATORS = ("aten::mode.values",)

# The kernels that are written in Python last as long as this.
_library = torch.library.Library("aten", "IMPL", "PrivateUse1")


def _tag_storage(storage: Any) -> str | None:
    """A checkpoint names the CPU as its storages' place, and so loads where there is no Tenon."""
    return "cpu" if storage.device.type == NAME else None


def _let_autograd_finish() -> None:
    """If its threads have started. They are PyTorch's, so only their names tell."""
    for path in Path("/proc/self/task").glob("*/comm"):
        with contextlib.suppress(OSError):  # A thread may end meanwhile.
            if path.read_text(errors="replace").startswith("pt_autograd"):
                return _extension.let_autograd_finish()
    return None


def register(device_module: ModuleType) -> None:
    taken = torch._C._get_privateuse1_backend_name()
    if taken != "privateuseone":
        raise ImportError(f"PyTorch has room for one outside device, and {taken!r} has taken it")
    torch.utils.rename_privateuse1_backend(NAME)
    _extension.start(_native.address(runtime()), _eager)
    torch._register_device_module(NAME, device_module)
    torch.utils.generate_methods_for_privateuse1_backend()
    torch.serialization.register_package(_TAGGER_PRIORITY, _tag_storage, lambda *_: None)

    _rules.load()
    for name in (*_table.claimed_operators(), *_HOST_OPERATORS):
        _extension.claim(name)
    for family in (_sized_by_data, _synchronized_batch_norm, _transformer_layers):
        for name, kernel in family.KERNELS.items():
            _library.impl(name, _trace.uncompiled(kernel))
    torch._dynamo.register_backend(_compiler.backend, NAME)
    _distributed.register()
    atexit.register(_let_autograd_finish)
