"""Operators that change the spatial size: interpolation, adaptive pooling and edge padding.

Most are a sparse linear map along each axis. Its weights depend only on the sizes, so they are
worked out while tracing, and become constants.
"""

import math
from typing import Any, NamedTuple

import torch
from torch import Tensor

from tenon.torch._table import Call, find_operator, rule
from tenon.torch._terms import RefusalError, Term

# How many neighbours each kind of interpolation reads, when it does not shrink with anti-aliasing.
_TAPS = {
    **{f"upsample_nearest{count}d": 1 for count in (1, 2, 3)},
    **{f"_upsample_nearest_exact{count}d": 1 for count in (1, 2, 3)},
    "upsample_linear1d": 2,
    "upsample_bilinear2d": 2,
    "upsample_trilinear3d": 2,
    "upsample_bicubic2d": 4,
    "_upsample_bilinear2d_aa": 2,
    "_upsample_bicubic2d_aa": 4,
}


class _Map(NamedTuple):
    """Vectors of one length: result[target] gets weight times x[source]."""

    targets: Tensor
    sources: Tensor
    weights: Tensor

    def transposed(self) -> "_Map":
        return _Map(self.sources, self.targets, self.weights)

    def table(self, size: int) -> tuple[Tensor, Tensor]:
        """The sources and the weights, with a column for each target. Unused places weigh 0."""
        targets, order = self.targets.sort(stable=True)
        rows = torch.arange(len(targets)) - torch.searchsorted(targets, targets)
        sources = self.sources.new_zeros(int(rows.max()) + 1, size)
        weights = self.weights.new_zeros(sources.shape)
        sources[rows, targets] = self.sources[order]
        weights[rows, targets] = self.weights[order]
        return sources, weights

    def apply(self, x: Term, axis: int, size: int) -> Term:
        sources, weights = self.table(size)
        if len(weights) == 1 and bool((weights == 1).all()):
            return x.apply("gather", x.builder.constant(sources[0]), axis=axis)
        if not x.dtype.is_floating_point:
            raise RefusalError("the rule weighs only floats")
        taps = x.widened().apply("gather", x.builder.constant(sources), axis=axis)
        weights = weights.reshape([*weights.shape, *[1] * (x.rank - 1 - axis)])
        factors = x.builder.constant(weights.to(taps.dtype))
        return factors.equals(0).select(0, taps * factors).apply("reduce_sum", axes=[axis])


def _interpolation(name: str, length: int, axis: int, sizes: list[int], options: Any) -> _Map:
    """Reads the map off PyTorch's own kernel, whose rounding of positions has many special cases.

    Each probe has every so-many-th element set, far enough apart that a result sees only one. Set
    to 1 it gives the weight, and set to its index the weight times that.
    """
    count = len(sizes)
    corners, scale = options[:-count], options[axis - count]
    period = _TAPS[name]
    if name.endswith("_aa"):
        period = math.ceil(period * max(length / sizes[axis], 1 / (scale or 1), 1)) + 1
    positions = torch.arange(length, dtype=torch.float64)
    combs = positions % period == torch.arange(period)[:, None]
    lines = torch.cat([combs, combs * positions])
    image = lines.reshape(
        [1, len(lines), *(length if each == axis else 1 for each in range(count))]
    )
    scales = [scale if each == axis else None for each in range(count)]
    resized = find_operator(name)(image, sizes, *corners, *scales)[0]
    weights, moments = resized.movedim(1 + axis, 1).reshape(2, period, sizes[axis], -1)[..., 0]
    is_used = weights != 0
    sources = (moments / weights)[is_used].round().long()
    return _Map(is_used.nonzero()[:, 1], sources, weights[is_used])


@rule(" ".join(_TAPS))
def interpolate(call: Call, x: Term, sizes: list[int], *options: Any) -> Term:
    for index, size in enumerate(sizes):
        axis = 2 + index
        x = _interpolation(call.name, x.shape[axis], index, sizes, options).apply(x, axis, size)
    return x


@rule(" ".join(f"{name}_backward" for name in _TAPS))
def interpolate_backward(
    call: Call, gradient: Term, sizes: list[int], shape: list[int], *options: Any
) -> Term:
    name = call.name.removesuffix("_backward")
    for index, length in enumerate(shape[2:]):
        backward = _interpolation(name, length, index, sizes, options).transposed()
        gradient = backward.apply(gradient, 2 + index, length)
    return gradient


def _adaptive_means(length: int, size: int) -> _Map:
    windows = torch.arange(size)
    starts = windows * length // size
    counts = ((windows + 1) * length + size - 1) // size - starts
    targets = windows.repeat_interleave(counts)
    steps = torch.arange(len(targets)) - (counts.cumsum(0) - counts)[targets]
    return _Map(targets, starts[targets] + steps, 1 / counts.double()[targets])


def _spatial_axes(call: Call) -> range:
    return range(len(call.shape) - call.spatial_rank, len(call.shape))


@rule("_adaptive_avg_pool2d _adaptive_avg_pool3d")
def adaptive_average_pool(call: Call, x: Term, _sizes: list[int]) -> Term:
    for axis in _spatial_axes(call):
        x = _adaptive_means(x.shape[axis], call.shape[axis]).apply(x, axis, call.shape[axis])
    return x


@rule("_adaptive_avg_pool2d_backward _adaptive_avg_pool3d_backward")
def adaptive_average_pool_backward(call: Call, gradient: Term, x: Term) -> Term:
    if gradient.count == 0:
        return call.lift(0)
    for axis in _spatial_axes(call):
        backward = _adaptive_means(x.shape[axis], gradient.shape[axis]).transposed()
        gradient = backward.apply(gradient, axis, x.shape[axis])
    return gradient


@rule("adaptive_max_pool2d adaptive_max_pool3d")
def adaptive_max_pool(call: Call, x: Term, _sizes: list[int]) -> tuple[Term, Term]:
    """The last axis goes first, so that a tie goes to the first element of its window."""
    plane = x.shape[-call.spatial_rank :]
    positions = call.builder.iota(math.prod(plane)).reshape(plane).expand(x.shape)
    for axis in reversed(_spatial_axes(call)):
        sources, weights = _adaptive_means(x.shape[axis], call.shape[axis]).table(call.shape[axis])
        windows = call.builder.constant(sources.where(weights != 0, sources[0]))
        taps = [each.apply("gather", windows, axis=axis) for each in (x, positions)]
        winners = taps[0].apply("argmax", axis=axis, keep_dims=1)
        shape = [*x.shape[:axis], *call.shape[axis:]]
        x, positions = (
            each.apply("gather_elements", winners, axis=axis).reshape(shape) for each in taps
        )
    return x, positions


@rule("adaptive_max_pool2d_backward adaptive_max_pool3d_backward")
def adaptive_max_pool_backward(call: Call, gradient: Term, x: Term, positions: Term) -> Term:
    planes = x.shape[: -call.spatial_rank]
    zeros = x.like(0).expand(x.shape).reshape([*planes, -1])
    positions, gradient = positions.reshape([*planes, -1]), gradient.reshape([*planes, -1])
    return zeros.apply("scatter_elements", positions, gradient, axis=-1, reduction="add")


@rule("replication_pad1d_backward replication_pad2d_backward replication_pad3d_backward")
def replication_pad_backward(call: Call, gradient: Term, x: Term, padding: list[int]) -> Term:
    gradient = gradient.widened()
    for axis, before in zip(reversed(_spatial_axes(call)), padding[::2], strict=True):
        sources = (call.builder.iota(gradient.shape[axis]) - before).apply(
            "clamp", 0, x.shape[axis] - 1
        )
        zeros = gradient.like(0).expand([*gradient.shape[:axis], *x.shape[axis:]])
        gradient = zeros.apply("scatter", sources, gradient, axis=axis, reduction="add")
    return gradient
