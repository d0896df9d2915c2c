"""Runs MindSpore's compute operators on a Tenon device. Importing it starts no driver."""

import warnings as _warnings
from typing import NamedTuple as _NamedTuple

# First, since it explains what the others would fail on.
from tenon.mindspore import _library  # isort: skip
from mindspore._c_expression import DeviceContextManager as _DeviceContextManager
from mindspore.graph.api import _pynative_executor

from tenon._adapters import read_switch as _read_switch
from tenon.mindspore import _mending

__all__ = [
    "LaunchCount",
    "get_device_name",
    "is_strict",
    "launch_counts",
    "operators_without_rule",
    "set_device",
    "set_strict",
]


class LaunchCount(_NamedTuple):
    """How often an operator ran on Tenon's device, and how often in MindSpore's own kernel."""

    device: int
    host: int


def _has_started() -> bool:
    context = _DeviceContextManager.get_instance().get_device_context("CPU")
    return context is not None and bool(context.initialized())


def _finish_queued_work() -> None:
    """MindSpore launches on threads of its own, some time after a call has returned."""
    if _has_started():
        _pynative_executor.sync()


def set_device(name: str) -> None:
    """Opens a device, such as "cpu" or "opencl:1", and runs every later operator on it."""
    if not isinstance(name, str):
        raise TypeError(f'a device is given by its name, such as "cpu", and not as {name!r}')
    _finish_queued_work()
    _library.check(_library.library.tenon_mindspore_set_device(name.encode()))


def get_device_name() -> str:
    """That of the device in use. If there is none yet, this opens the default one."""
    names: list[bytes] = []
    _library.check(_library.library.tenon_mindspore_get_device(_library.TextReceiver(names.append)))
    return names[0].decode()


def set_strict(enabled: bool) -> None:
    """Makes a call that Tenon declines raise RuntimeError, instead of using MindSpore's kernel."""
    _finish_queued_work()
    _library.library.tenon_mindspore_set_strict(bool(enabled))


def is_strict() -> bool:
    return bool(_library.library.tenon_mindspore_is_strict())


def _usage() -> dict[str, LaunchCount | None]:
    usage: dict[str, LaunchCount | None] = {}

    def receive(name: bytes, has_rule: bool, device: int, host: int) -> None:
        usage[name.decode()] = LaunchCount(device, host) if has_rule else None

    _finish_queued_work()
    _library.library.tenon_mindspore_list_usage(_library.UsageReceiver(receive))
    return usage


def launch_counts() -> dict[str, LaunchCount]:
    """The counts since the import, for every operator that Tenon has a rule for."""
    return {name: count for name, count in _usage().items() if count is not None}


def operators_without_rule() -> list[str]:
    """The other operators that MindSpore has needed since the import. It runs them itself."""
    return [name for name, count in _usage().items() if count is None]


def _install() -> None:
    if _has_started():
        _warnings.warn(
            "MindSpore has run operators already, and keeps its own kernels for those: import "
            "tenon.mindspore before the first one runs",
            RuntimeWarning,
            stacklevel=3,
        )
    set_strict(_read_switch("TENON_MINDSPORE_STRICT"))
    _library.check(_library.library.tenon_mindspore_install())
    _mending.route_max_pool()
    _mending.update_parameters_in_place()
    _mending.spend_numpy_failure()


_install()
