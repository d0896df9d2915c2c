"""What happens when an operator has to run on the host."""

import inspect
import warnings
from collections.abc import Iterator
from pathlib import Path

import torch

from tenon._adapters import read_switch

_VARIABLE = "TENON_TORCH_STRICT"
# PyTorch uses f64 to print a tensor, and to invert the one number that is the loss scale. Neither
# is the model's work, so the host does it unremarked for a device without f64.
_BOOKKEEPERS = ("torch/_tensor_str.py", "torch/amp/grad_scaler.py")


class FallbackWarning(UserWarning):
    """An operator ran on the host, with its tensors copied there and back."""


_is_strict = read_switch(_VARIABLE)
_warned: set[str] = set()


def set_strict(enabled: bool) -> None:
    """Makes an operator that would run on the host raise NotImplementedError instead."""
    global _is_strict
    _is_strict = bool(enabled)


def is_strict() -> bool:
    return _is_strict


def report(name: str, refusal: str) -> None:
    callers = list(_callers_within_pytorch())
    if "f64" in refusal and any(caller.endswith(_BOOKKEEPERS) for caller in callers):
        return
    if _is_strict:
        raise NotImplementedError(
            f"{name} cannot run on tenon, and strict mode forbids the host: {refusal}"
        )
    if name not in _warned:
        message = f"{name} runs on the host, since it cannot on tenon: {refusal}"
        warnings.warn(message, FallbackWarning, stacklevel=len(callers))
        _warned.add(name)


def _callers_within_pytorch() -> Iterator[str]:
    """The files of the frames from this one up to the user's code."""
    inside = (str(Path(torch.__file__).parent), str(Path(__file__).parent))
    frame = inspect.currentframe()
    while frame is not None and frame.f_code.co_filename.startswith(inside):
        yield frame.f_code.co_filename
        frame = frame.f_back
