"""Views, copies, factories, and operators that only move elements."""

import itertools
from typing import Any

import torch

from tenon.torch._table import Call, rule
from tenon.torch._terms import Operand, Term, concat

# In eager mode a view only describes memory anew, and a factory allocates and fills. So the rules
# that are not claimed serve decompositions and compiled graphs.


@rule(
    "view _unsafe_view reshape _reshape_alias squeeze squeeze.dim squeeze.dims unsqueeze alias "
    "detach expand contiguous clone _to_copy lift_fresh lift_fresh_copy",
    is_claimed=False,
)
def same_elements(call: Call, x: Term, *_: Any) -> Term:
    return x


@rule("permute", is_claimed=False)
def permute(call: Call, x: Term, order: list[int]) -> Term:
    return x.permute(order) if x.rank else x


@rule("transpose.int t", is_claimed=False)
def transpose(call: Call, x: Term, first: int = 0, second: int = -1) -> Term:
    return x.ranked().swap(first, second)


@rule("slice.Tensor", is_claimed=False)
def slice_(call: Call, x: Term, axis: int, start: int | None, end: int | None, step: int) -> Term:
    return x.slice(axis, *slice(start, end, step).indices(x.shape[axis]))


@rule("select.int", is_claimed=False)
def select(call: Call, x: Term, axis: int, index: int) -> Term:
    index %= x.shape[axis]
    return x.slice(axis, index, index + 1)


@rule("split.Tensor split_with_sizes unsafe_split.Tensor unsafe_split_with_sizes", is_claimed=False)
def split(call: Call, x: Term, _sizes: Any, axis: int) -> list[Term]:
    bounds = itertools.accumulate((part.shape[axis] for part in call.results), initial=0)
    return [x.slice(axis, start, end) for start, end in itertools.pairwise(bounds)]


@rule("unbind.int", is_claimed=False)
def unbind(call: Call, x: Term, axis: int) -> list[Term]:
    return [x.slice(axis, index, index + 1) for index in range(x.shape[axis])]


@rule("unfold", is_claimed=False)
def unfold(call: Call, x: Term, axis: int, size: int, step: int) -> Term:
    if x.rank == 0:
        return x
    axis %= x.rank
    starts = call.builder.iota(call.shape[axis]).unsqueeze(1) * step
    windows = x.apply("gather", starts + call.builder.iota(size), axis=axis)
    return windows.permute([*range(axis + 1), *range(axis + 2, windows.rank), axis + 1])


@rule("diagonal", is_claimed=False)
def diagonal(call: Call, x: Term, offset: int, first: int, second: int) -> Term:
    first, second = first % x.rank, second % x.rank
    others = [axis for axis in range(x.rank) if axis not in (first, second)]
    columns = x.shape[second]
    flat = x.permute([*others, first, second]).reshape([*call.shape[:-1], x.shape[first] * columns])
    start = offset if offset >= 0 else -offset * columns
    return flat.slice(-1, start, start + (call.shape[-1] - 1) * (columns + 1) + 1, columns + 1)


@rule(
    "empty.memory_format empty_strided empty_permuted empty_like new_empty new_empty_strided zeros "
    "zeros_like new_zeros _efficientzerotensor",
    is_claimed=False,
)
def zeros(call: Call, *_: Any) -> Term:
    return call.lift(0, call.dtype)


@rule("ones ones_like new_ones", is_claimed=False)
def ones(call: Call, *_: Any) -> Term:
    return call.lift(1, call.dtype)


@rule("scalar_tensor", is_claimed=False)
def scalar_tensor(call: Call, value: Operand, *_: Any) -> Term:
    return call.lift(value, call.dtype)


@rule("full full_like", is_claimed=False)
@rule("fill.Scalar fill.Tensor", operands="value", is_claimed=False)
def full(call: Call, _model: Any, value: Operand, *_: Any) -> Term:
    return call.filler(value)


@rule("copy", is_claimed=False)
def copy(call: Call, _target: Term, source: Term, _non_blocking: bool) -> Term:
    return source


@rule("copy_", is_claimed=False)
def copy_(call: Call, _target: Term, source: Term, _non_blocking: bool) -> None:
    call.write(call.given["self"], source)


@rule("arange.start_step", is_claimed=False)
def arange(call: Call, start: float, _end: float, step: float, *_: Any) -> Term:
    is_whole = not call.dtype.is_floating_point or (start % 1 == 0 and step % 1 == 0)
    if is_whole and max(abs(start), abs(step) * call.shape[0]) < 2**62:
        return call.builder.iota(call.shape[0]) * int(step) + int(start)
    return call.lift(call.builder.iota(call.shape[0])) * step + start


@rule("cat")
def cat(call: Call, parts: list[Term], axis: int) -> Term:
    return concat([part.to(call.dtype) for part in parts if part.count], axis)


@rule("flip")
def flip(call: Call, x: Term, axes: list[int]) -> Term:
    x = x.ranked()
    for axis in axes:
        x = x.slice(axis, -1, -x.shape[axis] - 1, -1)
    return x


@rule("repeat")
def repeat(call: Call, x: Term, repeats: list[int]) -> Term:
    x = x.reshape([1] * (len(repeats) - x.rank) + list(x.shape))
    for axis, count in enumerate(repeats):
        if count != 1:
            before, size, after = x.shape[:axis], x.shape[axis], x.shape[axis + 1 :]
            stacked = x.unsqueeze(axis).expand([*before, count, size, *after])
            x = stacked.reshape([*before, count * size, *after])
    return x


@rule("constant_pad_nd", operands="value")
def constant_pad(call: Call, x: Term, pads: list[int], value: Operand) -> Term:
    if x.count == 0:
        return call.filler(value)
    unpadded = [0] * (x.rank - len(pads) // 2)
    begins, ends = unpadded + pads[-2::-2], unpadded + pads[::-2]
    padded = x.apply(
        "pad",
        call.filler(value),
        pads_begin=[max(each, 0) for each in begins],
        pads_end=[max(each, 0) for each in ends],
    )
    for axis, (begin, size) in enumerate(zip(begins, call.shape, strict=True)):
        padded = padded.slice(axis, max(-begin, 0), max(-begin, 0) + size)
    return padded


@rule("slice_scatter")
def slice_scatter(
    call: Call, x: Term, part: Term, axis: int, start: int | None, end: int | None, step: int
) -> Term:
    first, last, _ = slice(start, end, step).indices(x.shape[axis])
    part = part.to(x.dtype)
    if step == 1:
        after = x.slice(axis, max(first, last), x.shape[axis])
        return concat([x.slice(axis, 0, first), part, after], axis)
    positions = call.builder.iota(len(range(first, last, step))) * step + first
    return x.apply("scatter", positions, part, axis=axis)


@rule("tril triu")
def triangle(call: Call, x: Term, offset: int) -> Term:
    rows, columns = x.shape[-2:]
    limits = call.builder.iota(rows, torch.int32).unsqueeze(1) + max(-rows, min(offset, columns))
    positions = call.builder.iota(columns, torch.int32)
    is_kept = positions <= limits if call.name == "tril" else positions >= limits
    return is_kept.select(x, 0)
