"""Operators that have to wait for the device: a size, an answer or an error depends on the data.

They compute there, and read back one number.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

_MEAN, _SUM = 1, 2  # as PyTorch numbers the reductions of a loss
_LEAST_LOG = -100  # where binary_cross_entropy clamps its logarithms


def _compact(values: Tensor, chosen: Tensor) -> Tensor:
    """Of two vectors: the values that are chosen."""
    places = chosen.cumsum(0)
    count = int(places[-1]) if len(places) else 0
    # The others all go to one more place, which is then dropped.
    spread = values.new_empty(count + 1).index_put_(
        (torch.where(chosen, places - 1, count),), values
    )
    return spread[:count].clone()


def _nonzero(self: Tensor) -> Tensor:
    everywhere = torch.arange(self.numel(), device=self.device)
    flat = _compact(everywhere, (self != 0).reshape(-1))
    if self.dim() == 0:
        return flat.new_empty(len(flat), 0)
    strides = torch.empty(self.shape, device="meta").stride()
    axes = zip(self.shape, strides, strict=True)
    return torch.stack([flat // stride % size for size, stride in axes], dim=1)


def _masked_select(self: Tensor, mask: Tensor) -> Tensor:
    if mask.dtype != torch.bool:
        raise RuntimeError("masked_select: expected BoolTensor for mask")
    shape = torch.broadcast_shapes(self.shape, mask.shape)
    return _compact(self.expand(shape).reshape(-1), mask.expand(shape).reshape(-1))


def _repeat_interleave(repeats: Tensor, *, output_size: int | None = None) -> Tensor:
    if repeats.dim() != 1 or repeats.dtype not in (torch.int32, torch.int64):
        raise RuntimeError("repeat_interleave: repeats must be a vector of int32 or int64")
    if bool((repeats < 0).any()):
        raise RuntimeError("repeat_interleave: repeats can not be negative")
    ends = repeats.cumsum(0)
    count = int(ends[-1]) if len(ends) else 0
    if output_size not in (None, count):
        raise RuntimeError(f"repeat_interleave: output_size is {output_size}, not {count}")
    positions = torch.arange(count, device=repeats.device)
    return torch.searchsorted(ends, positions, right=True).to(repeats.dtype)


def _bincount(self: Tensor, weights: Tensor | None = None, minlength: int = 0) -> Tensor:
    if self.dim() != 1 or self.is_floating_point() or bool((self < 0).any()) or minlength < 0:
        raise RuntimeError("bincount only supports 1-d non-negative integral inputs")
    if weights is None:
        weights = torch.ones_like(self, dtype=torch.int64)
    elif weights.dtype != torch.float32:
        weights = weights.double()
    length = max(minlength, int(self.max()) + 1 if len(self) else 0)
    return weights.new_zeros(length).index_add_(0, self.long(), weights)


def _equal(self: Tensor, other: Tensor) -> bool:
    if self.device != other.device:
        raise RuntimeError(
            f"equal: Expected all tensors to be on the same device, but found at least two "
            f"devices, {self.device} and {other.device}"
        )
    return self.shape == other.shape and bool((self == other).all())


def _multinomial(
    self: Tensor, count: int, replacement: bool = False, *, generator: torch.Generator | None = None
) -> Tensor:
    if self.dim() not in (1, 2) or not self.is_floating_point():
        raise RuntimeError("multinomial: prob_dist must be 1 or 2 dim, and of a floating dtype")
    if count < 1 or (not replacement and count > self.shape[-1]):
        raise RuntimeError(f"multinomial: cannot take {count} samples of {self.shape[-1]}")
    weights = self if self.dtype == torch.float64 else self.float()
    if not bool(((weights >= 0) & (weights < torch.inf)).all() & (weights > 0).any(-1).all()):
        raise RuntimeError(
            "multinomial: probability tensor contains either `inf`, `nan` or element < 0, "
            "or a row of zeros"
        )
    if count == 1 or not replacement:
        # The first of a race of exponential times. Those are finite, so a weight of 0 comes last.
        times = torch.empty_like(weights).exponential_(generator=generator)
        return (weights.log() - times.log()).topk(count).indices
    ends = weights.cumsum(-1)
    draws = weights.new_empty(*weights.shape[:-1], count).uniform_(generator=generator)
    # A sum may round differently from place to place, so a draw counts only the possible entries.
    possible = weights > 0
    order = possible.sort(descending=True, stable=True).indices
    ends = torch.where(possible, ends, torch.inf).gather(-1, order)
    last = possible.sum(-1, keepdim=True) - 1
    found = torch.searchsorted(ends, draws * ends.gather(-1, last), right=True)
    return order.gather(-1, found.minimum(last))


def _unique(
    self: Tensor, _sorted: bool = True, gives_inverse: bool = False, gives_counts: bool = False
) -> tuple[Tensor, Tensor, Tensor]:
    ordered, order = self.reshape(-1).sort()
    is_first = torch.ones_like(ordered, dtype=torch.bool)
    is_first[1:] = ordered[1:] != ordered[:-1]
    groups = is_first.cumsum(0) - 1
    inverse = torch.empty_like(order).index_copy_(0, order, groups).reshape(self.shape)
    return (
        _compact(ordered, is_first),
        inverse if gives_inverse or gives_counts else order.new_empty(0),
        _bincount(groups) if gives_counts else order.new_empty(0),
    )


def _binary_cross_entropy(
    self: Tensor, target: Tensor, weight: Tensor | None = None, reduction: int = _MEAN
) -> Tensor:
    for name, tensor in (("input", self), ("target", target)):
        if not bool(((tensor >= 0) & (tensor <= 1)).all()):
            raise RuntimeError(f"all elements of {name} should be between 0 and 1")
    target = target.reshape(self.shape)
    hit, miss = self.log().clamp_min(_LEAST_LOG), (-self).log1p().clamp_min(_LEAST_LOG)
    losses = (target - 1) * miss - target * hit
    losses = losses if weight is None else losses * weight
    if reduction == _MEAN:
        return losses.mean()
    return losses.sum() if reduction == _SUM else losses


def _assert_async(self: Tensor, message: str = "Expected Tensor with single nonzero value") -> None:
    if not bool(self):
        raise RuntimeError(message)


def _with_out(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def write(*arguments: Any, out: Tensor, **options: Any) -> Tensor:
        result = function(*arguments, **options)
        if out.dtype != result.dtype:
            name = function.__name__.removeprefix("_")
            raise RuntimeError(f"{name}: the result is {result.dtype}, and out is {out.dtype}")
        return out.resize_(result.shape).copy_(result)

    return write


KERNELS: dict[str, Callable[..., Any]] = {
    "nonzero": _nonzero,
    "nonzero.out": _with_out(_nonzero),
    "masked_select": _masked_select,
    "masked_select.out": _with_out(_masked_select),
    "multinomial": _multinomial,
    "multinomial.out": _with_out(_multinomial),
    "repeat_interleave.Tensor": _repeat_interleave,
    "bincount": _bincount,
    "equal": _equal,
    "_assert_async": _assert_async,
    "_assert_async.msg": _assert_async,
    "binary_cross_entropy": _binary_cross_entropy,
    "binary_cross_entropy.out": _with_out(_binary_cross_entropy),
    "_unique2": _unique,
}
