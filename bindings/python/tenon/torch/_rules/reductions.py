"""Reductions, scans and sorting."""

import math
from typing import Any

import torch

from tenon.torch._table import Call, rule
from tenon.torch._terms import RefusalError, Term

Axes = list[int] | int | None


def _axes(x: Term, given: Axes) -> list[int]:
    """Of a term with at least one axis. None, or an empty list, means all."""
    listed = [given] if isinstance(given, int) else given
    return sorted(axis % x.rank for axis in listed) if listed else list(range(x.rank))


def _reduce(name: str, x: Term, given: Axes) -> Term:
    return x.ranked().reduce(name, _axes(x.ranked(), given))


def _as_numbers(x: Term) -> Term:
    return x.ranked().to(torch.uint8) if x.dtype == torch.bool else x.ranked()


@rule("sum sum.dim_IntList prod prod.dim_int mean mean.dim")
def accumulate(call: Call, x: Term, *_: Any) -> Term:
    name = {"sum": "max", "prod": "min"}[call.name] if call.dtype == torch.bool else call.name
    return _reduce(name, x.to(call.dtype), call.given.get("dim"))


@rule("amax amin max min")
def extreme(call: Call, x: Term, axes: Axes = None, *_: Any) -> Term:
    if x.count == 0:
        raise RuntimeError("there is no element to choose")
    return _reduce(call.name.removeprefix("a"), x, axes)


@rule("any any.dim any.dims all all.dim all.dims")
def any_or_all(call: Call, x: Term, axes: Axes = None, *_: Any) -> Term:
    flags = x.to(torch.bool)
    return flags if axes == [] else _reduce("max" if call.name == "any" else "min", flags, axes)


@rule("argmax argmin")
def position(call: Call, x: Term, axis: int | None, _keep: bool) -> Term:
    x = x.reshape([x.count]) if axis is None else x
    return _as_numbers(x).apply(call.name, axis=axis or 0)


@rule("max.dim min.dim")
def extreme_with_position(call: Call, x: Term, axis: int, _keep: bool) -> tuple[Term, Term]:
    return _reduce(call.name, x, axis), _as_numbers(x).apply(f"arg{call.name}", axis=axis)


@rule("var.correction var_mean.correction std.correction std_mean.correction")
def variance(
    call: Call, x: Term, axes: Axes, correction: float | None, _keep: bool
) -> tuple[Term, Term]:
    x = call.lift(x).ranked()
    count = math.prod(x.shape[axis] for axis in _axes(x, axes))
    # The second pass removes what rounding left of a large mean.
    mean = _reduce("mean", x, axes)
    centred = x - mean
    centred = centred - _reduce("mean", centred, axes)
    freedom = max(count - (1 if correction is None else correction), 0)
    spread = _reduce("sum", centred * centred, axes) / freedom
    return spread.apply("sqrt") if call.name.startswith("std") else spread, mean


@rule("cumsum cumprod")
def scan(call: Call, x: Term, axis: int, _dtype: Any) -> Term:
    wide = torch.int64 if call.dtype == torch.bool else call.dtype
    return x.to(call.dtype).to(wide).ranked().apply(call.name, axis=axis)


@rule("sort.stable")
def sort(call: Call, x: Term, _stable: Any, axis: int, descending: bool) -> list[Term]:
    return _as_numbers(x).apply_for(2, "sort", axis=axis, descending=int(descending))


@rule("topk")
def topk(call: Call, x: Term, count: int, axis: int, largest: bool, _sorted: bool) -> list[Term]:
    return [each.slice(axis, 0, count) for each in sort(call, x, True, axis, largest)]


@rule("kthvalue")
def kth_value(call: Call, x: Term, place: int, axis: int, _keep: bool) -> list[Term]:
    return [each.slice(axis, place - 1, place) for each in sort(call, x, True, axis, False)]


@rule("median median.dim")
def median(call: Call, x: Term, axis: int | None = None, _keep: bool = False) -> list[Term]:
    """The lower of two middle elements, or a NaN if there is one. Those sort last."""
    if x.count == 0:
        return [call.lift(math.nan, call.dtype)]
    x, axis = (x.reshape([x.count]), 0) if axis is None else (x.ranked(), axis)
    length = x.shape[axis]
    middle = (length - 1) // 2
    values, positions = sort(call, x, True, axis, False)
    is_nan = ~x.equals(x)
    has_nan = is_nan.reduce("max", [axis])
    first_nan = _as_numbers(is_nan).apply("argmax", axis=axis, keep_dims=1)
    return [
        has_nan.select(values.slice(axis, -1, length), values.slice(axis, middle, middle + 1)),
        has_nan.select(first_nan, positions.slice(axis, middle, middle + 1)),
    ]


@rule("searchsorted.Tensor")
def search_sorted(
    call: Call,
    sorted_: Term,
    x: Term,
    _int32: bool,
    right: bool,
    side: str | None,
    sorter: Term | None,
) -> Term:
    if sorter is not None:
        raise RefusalError("the rule takes no sorter")
    dtype = torch.result_type(call.given["sorted_sequence"], call.given["self"])
    sorted_ = sorted_.to(dtype)
    x = x.to(dtype).reshape([x.count] if sorted_.rank == 1 else x.shape)
    length = sorted_.shape[-1]
    # The count of the entries that come before each value is built up from its highest bit.
    found = call.lift(0, torch.int64).expand(x.shape)
    for bit in reversed(range(length.bit_length())):
        further = (found + (1 << bit)).apply("minimum", length)
        entry = sorted_.apply("gather_elements", further - 1, axis=-1)
        is_past = entry > x if right or side == "right" else entry >= x
        found = is_past.select(found, further)
    return found
