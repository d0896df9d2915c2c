"""Devices, streams, memory and seeds, under the names that `torch.cuda` gives them."""

import contextlib
import functools
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import torch

from tenon._device import Device
from tenon.torch import _extension

DeviceLike: TypeAlias = torch.device | str | int | None

# The rest is the same for every accelerator.
Event = torch.Event
Stream = torch.Stream
empty_cache = torch.accelerator.empty_cache
memory_stats = torch.accelerator.memory_stats
memory_allocated = torch.accelerator.memory_allocated
max_memory_allocated = torch.accelerator.max_memory_allocated
memory_reserved = torch.accelerator.memory_reserved
max_memory_reserved = torch.accelerator.max_memory_reserved
reset_peak_memory_stats = torch.accelerator.reset_peak_memory_stats
mem_get_info = torch.accelerator.get_memory_info
current_stream = torch.accelerator.current_stream
set_stream = torch.accelerator.set_stream
synchronize = torch.accelerator.synchronize


def _index(device: DeviceLike) -> int:
    if device is None or isinstance(device, int):
        return current_device() if device is None or device < 0 else device
    named = torch.device(device)
    if named.type != "tenon":
        raise ValueError(f"expected a tenon device, not {named}")
    return current_device() if named.index is None else named.index


def device_count() -> int:
    return len(_extension.device_names())


def is_available() -> bool:
    return device_count() > 0


def is_initialized() -> bool:
    """Whether the current device has been opened, which its first tensor does."""
    return _extension.is_open(current_device())


def get_device_name(device: DeviceLike = None) -> str:
    """Tenon's name for it, such as "cpu" or "opencl:1"."""
    return _extension.describe_device(_index(device), "name")


def current_device() -> int:
    return _extension.current_device()


def set_device(device: DeviceLike) -> None:
    """Chooses what `tenon` without an index means in this thread."""
    torch.accelerator.set_device_index(_index(device))


@contextlib.contextmanager
def device(device: DeviceLike) -> Iterator[None]:
    """Makes a device the current one for a while."""
    with torch.accelerator.device_index(_index(device)):
        yield


def default_stream(device: DeviceLike = None) -> torch.Stream:
    current = current_stream(_index(device))
    return torch.Stream(
        stream_id=0, device_index=current.device_index, device_type=current.device_type
    )


def stream(stream: torch.Stream | None) -> contextlib.AbstractContextManager[Any]:
    """Makes a stream the current one for a while."""
    return contextlib.nullcontext() if stream is None else stream


def manual_seed(seed: int) -> None:
    _extension.default_generator(current_device()).manual_seed(seed)


def manual_seed_all(seed: int) -> None:
    _extension.seed_default_generators(int(seed) % 2**64)


def seed() -> None:
    _extension.default_generator(current_device()).seed()


def seed_all() -> None:
    manual_seed_all(torch.Generator().seed())


def initial_seed() -> int:
    return _extension.default_generator(current_device()).initial_seed()


def get_rng_state(device: DeviceLike = None) -> torch.Tensor:
    """A state that gives the same numbers on every Tenon device."""
    return _extension.default_generator(_index(device)).get_state()


def set_rng_state(new_state: torch.Tensor, device: DeviceLike = None) -> None:
    _extension.default_generator(_index(device)).set_state(new_state.cpu())


def get_rng_state_all() -> list[torch.Tensor]:
    return [get_rng_state(index) for index in range(device_count())]


def set_rng_state_all(new_states: Iterable[torch.Tensor]) -> None:
    for index, state in enumerate(new_states):
        set_rng_state(state, index)


def get_amp_supported_dtype() -> list[torch.dtype]:
    return [torch.float16, torch.bfloat16]


@functools.cache
def _has_bf16(name: str) -> bool:
    return "bf16" in Device(name).dtypes


def is_bf16_supported() -> bool:
    """By the current device."""
    return _has_bf16(get_device_name())
