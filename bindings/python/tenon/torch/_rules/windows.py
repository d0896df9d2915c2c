"""Convolution and pooling, with their gradients."""

from collections.abc import Sequence
from typing import Any

import torch
from torch._prims_common import suggest_memory_format

from tenon.torch._table import Call, find_operator, rule
from tenon.torch._terms import Term


def _per_axis(values: Sequence[int] | int, count: int) -> list[int]:
    listed = [values] if isinstance(values, int) else list(values)
    return listed * count if len(listed) == 1 else listed


def _windows(count: int, strides: Any, padding: Any, dilations: Any = 1) -> dict[str, Any]:
    return {
        "strides": _per_axis(strides, count),
        "dilations": _per_axis(dilations, count),
        "pads_begin": _per_axis(padding, count),
        "pads_end": _per_axis(padding, count),
    }


def _keep_memory_format(call: Call) -> None:
    """As on PyTorch's devices, results have their channels last if x or the weight has."""
    for operand in (call.given["input"], call.given["weight"]):
        order = suggest_memory_format(operand)
        for result in call.results[:2]:
            if result is not None and order != torch.contiguous_format:
                result.resize_(result.shape, memory_format=order)


@rule("convolution")
def convolution(
    call: Call,
    x: Term,
    weight: Term,
    bias: Term | None,
    strides: list[int],
    padding: list[int],
    dilations: list[int],
    is_transposed: bool,
    output_padding: list[int],
    groups: int,
) -> Term:
    _keep_memory_format(call)
    windows = _windows(x.rank - 2, strides, padding, dilations) | {"groups": groups}
    if not is_transposed:
        return x.apply("convolution", weight, bias, **windows)
    extra = _per_axis(output_padding, x.rank - 2)
    return x.apply("convolution_transposed", weight, bias, output_padding=extra, **windows)


def _spread_back(gradient: Term, weight: Term, x: Term, windows: dict[str, Any]) -> Term:
    """The transposed convolution, extended to where no window of x reached."""
    extra = []
    for axis in range(x.rank - 2):
        reach = (weight.shape[2 + axis] - 1) * windows["dilations"][axis] + 1
        covered = (gradient.shape[2 + axis] - 1) * windows["strides"][axis] + reach
        extra.append(x.shape[2 + axis] + 2 * windows["pads_begin"][axis] - covered)
    return gradient.apply("convolution_transposed", weight, output_padding=extra, **windows)


@rule("convolution_backward")
def convolution_backward(
    call: Call,
    gradient: Term,
    x: Term,
    weight: Term,
    _bias_shape: Any,
    strides: list[int],
    padding: list[int],
    dilations: list[int],
    is_transposed: bool,
    _output_padding: list[int],
    groups: int,
    _wanted: list[bool],
) -> tuple[Term, Term, Term]:
    _keep_memory_format(call)
    windows = _windows(x.rank - 2, strides, padding, dilations) | {"groups": groups}
    of_bias = gradient.reduce("sum", [0, *range(2, x.rank)])
    kernel = weight.shape[2:]
    if not is_transposed:
        of_weight = x.apply("convolution_backward_weight", gradient, kernel=kernel, **windows)
        return _spread_back(gradient, weight, x, windows), of_weight, of_bias
    # Output padding can make room for more windows than x has elements.
    of_x = gradient.apply("convolution", weight, **windows)
    surplus = [more - size for more, size in zip(of_x.shape, x.shape, strict=True)]
    padded = x.apply("pad", pads_begin=[0] * x.rank, pads_end=surplus)
    for axis in range(2, x.rank):
        of_x = of_x.slice(axis, 0, x.shape[axis])
    of_weight = gradient.apply("convolution_backward_weight", padded, kernel=kernel, **windows)
    return of_x, of_weight, of_bias


def _batched(call: Call, x: Term) -> Term:
    return x.unsqueeze(0) if x.rank == call.spatial_rank + 1 else x


def _pool(call: Call) -> dict[str, Any]:
    given, count = call.given, call.spatial_rank
    kernel = _per_axis(given["kernel_size"], count)
    windows = _windows(count, given["stride"] or kernel, given["padding"], given.get("dilation", 1))
    return windows | {"kernel": kernel, "ceil_mode": int(given["ceil_mode"])}


@rule("max_pool2d_with_indices max_pool3d_with_indices")
def max_pool(call: Call, x: Term, *_: Any) -> tuple[Term, Term]:
    x = _batched(call, x)
    return x.apply("max_pool", **_pool(call)), x.apply("max_pool_indices", **_pool(call))


@rule("max_pool2d_with_indices_backward max_pool3d_with_indices_backward")
def max_pool_backward(call: Call, gradient: Term, x: Term, *_: Any) -> Term:
    return _batched(call, x).apply("max_pool_backward", _batched(call, gradient), **_pool(call))


def _with_divisor(call: Call, means: Term, x: Term) -> Term:
    """Scales each window's mean to a sum over `divisor_override`, if there is one."""
    divisor = call.given["divisor_override"]
    if divisor is None:
        return means
    count = call.spatial_rank
    pool = find_operator(f"avg_pool{count}d")
    options = [
        call.given[name]
        for name in ("kernel_size", "stride", "padding", "ceil_mode", "count_include_pad")
    ]
    ones = torch.ones([1, *x.shape[-count:]], dtype=torch.float64)
    factors = pool(ones, *options, divisor) / pool(ones, *options)
    return means * call.builder.constant(factors.to(means.dtype))


@rule("avg_pool2d avg_pool3d")
def average_pool(call: Call, x: Term, *_: Any) -> Term:
    counts = int(call.given["count_include_pad"])
    means = _batched(call, x).apply("average_pool", count_padding=counts, **_pool(call))
    return _with_divisor(call, means, x)


@rule("avg_pool2d_backward avg_pool3d_backward")
def average_pool_backward(call: Call, gradient: Term, x: Term, *_: Any) -> Term:
    gradient = _with_divisor(call, _batched(call, gradient), x)
    counts = int(call.given["count_include_pad"])
    return _batched(call, x).apply(
        "average_pool_backward", gradient, count_padding=counts, **_pool(call)
    )
