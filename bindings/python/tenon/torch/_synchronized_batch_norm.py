"""The pieces of nn.SyncBatchNorm, which PyTorch has only for CUDA."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor


def _wide(x: Tensor) -> Tensor:
    return x if x.dtype == torch.float64 else x.float()


def _by_channel(vector: Tensor, x: Tensor) -> Tensor:
    return vector.reshape(-1, *[1] * (x.dim() - 2))


def _other_axes(x: Tensor) -> list[int]:
    return [0, *range(2, x.dim())]


def _own_statistics(x: Tensor, epsilon: float) -> tuple[Tensor, Tensor]:
    variance, mean = torch.var_mean(_wide(x), _other_axes(x), correction=0)
    return mean, (variance + epsilon).rsqrt()


def _joint_statistics(
    _x: Tensor,
    means: Tensor,
    inverse_deviations: Tensor,
    running_mean: Tensor | None,
    running_variance: Tensor | None,
    momentum: float,
    epsilon: float,
    counts: Tensor,
) -> tuple[Tensor, Tensor]:
    """From a row for each rank."""
    total = _wide(counts).sum()
    shares = (counts / total).reshape(-1, 1)
    mean = (means * shares).sum(0)
    spreads = inverse_deviations**-2 - epsilon + (means - mean) ** 2
    # A rank without samples has no statistics.
    variance = torch.where(shares > 0, spreads * shares, 0).sum(0)
    if running_mean is not None and running_variance is not None:
        running_mean.lerp_(mean.to(running_mean), momentum)
        running_variance.lerp_((variance * total / (total - 1)).to(running_variance), momentum)
    return mean, (variance + epsilon).rsqrt()


def _normalize(
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    mean: Tensor,
    scale: Tensor,
    _epsilon: float,
) -> Tensor:
    result = (x - _by_channel(mean, x)) * _by_channel(
        scale if weight is None else scale * weight, x
    )
    return (result if bias is None else result + _by_channel(bias, x)).to(x.dtype)


def _gradient_sums(
    gradient: Tensor, x: Tensor, mean: Tensor, scale: Tensor, weight: Tensor | None, *_wanted: bool
) -> tuple[Tensor, ...]:
    """The two sums that the ranks share, and this rank's gradients of the weight and the bias."""
    total = _wide(gradient).sum(_other_axes(x))
    centred = (gradient * (x - _by_channel(mean, x))).sum(_other_axes(x))
    dtype = total.dtype if weight is None else weight.dtype
    return total, centred, (centred * scale).to(dtype), total.to(dtype, copy=True)


def _input_gradient(
    gradient: Tensor,
    x: Tensor,
    mean: Tensor,
    scale: Tensor,
    weight: Tensor | None,
    total: Tensor,
    centred: Tensor,
    counts: Tensor,
) -> Tensor:
    count = counts.sum()
    slope = _by_channel(centred * scale**2 / count, x)
    result = gradient - _by_channel(total / count, x) - (x - _by_channel(mean, x)) * slope
    return (result * _by_channel(scale if weight is None else scale * weight, x)).to(x.dtype)


KERNELS: dict[str, Callable[..., Any]] = {
    "batch_norm_stats": _own_statistics,
    "batch_norm_gather_stats_with_counts": _joint_statistics,
    "batch_norm_elemt": _normalize,
    "batch_norm_backward_reduce": _gradient_sums,
    "batch_norm_backward_elemt": _input_gradient,
}
