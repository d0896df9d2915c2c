"""What happens when an operator has to run on the host."""

import inspect
import os
import warnings
from pathlib import Path

import torch

_VARIABLE = "TENON_TORCH_STRICT"


class FallbackWarning(UserWarning):
    """An operator ran on the host, with its tensors copied there and back."""


def _read_variable() -> bool:
    value = os.environ.get(_VARIABLE, "")
    if value not in ("", "0", "1"):
        raise ValueError(f"{_VARIABLE} is {value!r}, and must be 0 or 1")
    return value == "1"


_is_strict = _read_variable()
_warned: set[str] = set()


def set_strict(enabled: bool) -> None:
    """Makes an operator that would run on the host raise NotImplementedError instead."""
    global _is_strict
    _is_strict = bool(enabled)


def is_strict() -> bool:
    return _is_strict


def report(name: str, refusal: str) -> None:
    if _is_strict:
        raise NotImplementedError(
            f"{name} cannot run on tenon, and strict mode forbids the host: {refusal}"
        )
    if name not in _warned:
        message = f"{name} runs on the host, since it cannot on tenon: {refusal}"
        warnings.warn(message, FallbackWarning, stacklevel=_frames_to_user())
        _warned.add(name)


def _frames_to_user() -> int:
    """The stack level, seen from the caller, of the first frame outside PyTorch and this package."""
    inside = (str(Path(torch.__file__).parent), str(Path(__file__).parent))
    frame = inspect.currentframe()
    level = 0
    while frame is not None and frame.f_code.co_filename.startswith(inside):
        frame = frame.f_back
        level += 1
    return level
