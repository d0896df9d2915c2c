"""Makes `tenon` a PyTorch device, and a backend of torch.compile. Importing it starts no driver.

This module is also `torch.tenon`, with the members that `torch.cuda` users expect.
"""

import sys as _sys

# First, since it explains what the others would fail on.
from tenon.torch import _installation as _installation  # isort: skip
from tenon.torch import _registration
from tenon.torch._device import (
    Event,
    Stream,
    current_device,
    current_stream,
    default_stream,
    device,
    device_count,
    empty_cache,
    get_amp_supported_dtype,
    get_device_name,
    get_rng_state,
    get_rng_state_all,
    initial_seed,
    is_available,
    is_bf16_supported,
    is_initialized,
    manual_seed,
    manual_seed_all,
    max_memory_allocated,
    max_memory_reserved,
    mem_get_info,
    memory_allocated,
    memory_reserved,
    memory_stats,
    reset_peak_memory_stats,
    seed,
    seed_all,
    set_device,
    set_rng_state,
    set_rng_state_all,
    set_stream,
    stream,
    synchronize,
)
from tenon.torch._fallback import FallbackWarning, is_strict, set_strict

__all__ = [
    "Event",
    "FallbackWarning",
    "Stream",
    "current_device",
    "current_stream",
    "default_stream",
    "device",
    "device_count",
    "empty_cache",
    "get_amp_supported_dtype",
    "get_device_name",
    "get_rng_state",
    "get_rng_state_all",
    "initial_seed",
    "is_available",
    "is_bf16_supported",
    "is_initialized",
    "is_strict",
    "manual_seed",
    "manual_seed_all",
    "max_memory_allocated",
    "max_memory_reserved",
    "mem_get_info",
    "memory_allocated",
    "memory_reserved",
    "memory_stats",
    "reset_peak_memory_stats",
    "seed",
    "seed_all",
    "set_device",
    "set_rng_state",
    "set_rng_state_all",
    "set_stream",
    "set_strict",
    "stream",
    "synchronize",
]


# Without this, torch.utils.checkpoint would not restore the generator before it recomputes.
_initialized = True


def _is_in_bad_fork() -> bool:
    """torch.manual_seed asks. The generators are on the host, so any process can seed them."""
    return False


_registration.register(_sys.modules[__name__])
