"""Reading and writing at indices that are data. A bad index is an error, never a wild access."""

import math
from typing import Any

import torch

from tenon.torch._table import Call, rule
from tenon.torch._terms import Operand, RefusalError, Term, widened


def _as_indices(indices: Term) -> Term:
    """The losses take their labels in bytes too."""
    return indices.to(torch.int64) if indices.dtype == torch.uint8 else indices


@rule("embedding")
def embedding(call: Call, table: Term, ids: Term, *_: Any) -> Term:
    return table.apply("gather", ids)


@rule("embedding_dense_backward")
def embedding_backward(
    call: Call, gradient: Term, ids: Term, rows: int, padding: int, scales_by_count: bool
) -> Term:
    result = gradient.apply("embedding_backward", ids, rows=rows, padding_index=padding)
    if not scales_by_count:
        return result
    ones = call.lift(1).expand([*ids.shape, 1])
    counts = ones.apply("embedding_backward", ids, rows=rows)
    return call.lift(result) / counts.apply("maximum", 1)


@rule("index_select")
def index_select(call: Call, x: Term, axis: int, indices: Term) -> Term:
    return x.ranked().apply("gather", indices.ranked(), axis=axis)


@rule("take")
def take(call: Call, x: Term, indices: Term) -> Term:
    return x.reshape([x.count]).apply("gather", indices, negative_indices=1)


@rule("put", is_claimed=False)
def put(call: Call, x: Term, indices: Term, source: Term, adds: bool) -> Term:
    x, indices, source = (each.reshape([each.count]) for each in (x, indices, source))
    reduction = "add" if adds else "replace"
    return x.apply("scatter", indices, source, negative_indices=1, reduction=reduction)


@rule("gather")
def gather(call: Call, x: Term, axis: int, indices: Term, _sparse: bool) -> Term:
    return x.ranked().apply("gather_elements", _as_indices(indices).ranked(), axis=axis)


def _scatter(x: Term, axis: int, indices: Term, source: Operand, reduction: str) -> Term:
    if indices.count == 0:
        return x
    x, indices = x.ranked(), _as_indices(indices).ranked()
    updates = source if isinstance(source, Term) and source.rank else x.like(source)
    if updates.rank == 0:
        updates = updates.expand(indices.shape)
    for other, size in enumerate(indices.shape):
        updates = updates.slice(other, 0, size)
    return x.apply("scatter_elements", indices, updates, axis=axis, reduction=reduction)


@rule("scatter.src scatter.value scatter.reduce scatter.value_reduce", operands="value")
def scatter(
    call: Call, x: Term, axis: int, indices: Term, source: Operand, reduction: str = "replace"
) -> Term:
    if reduction not in ("replace", "add"):
        raise RefusalError(f"Tenon's scatter cannot {reduction}")
    if "value" in call.given:
        source = call.filler(source)
    return _scatter(x, axis, indices, source, reduction)


@rule("scatter_add")
def scatter_add(call: Call, x: Term, axis: int, indices: Term, source: Term) -> Term:
    return _scatter(x, axis, indices, source, "add")


@rule("scatter_reduce.two")
def scatter_reduce(
    call: Call, x: Term, axis: int, indices: Term, source: Term, reduction: str, includes_x: bool
) -> Term:
    if reduction not in ("sum", "mean"):
        raise RefusalError(f"Tenon's scatter has no reduction {reduction}")
    start = x if includes_x else _scatter(x, axis, indices, 0, "replace")
    total = _scatter(start, axis, indices, source, "add")
    if reduction == "sum":
        return total
    own = call.lift(int(includes_x), torch.int64).expand(x.shape)
    counts = _scatter(own, axis, indices, 1, "add").apply("maximum", 1)
    return call.lift(total).apply("div", call.lift(counts), rounding="floor")


@rule("index_add", operands="alpha")
def index_add(call: Call, x: Term, axis: int, indices: Term, source: Term, alpha: Operand) -> Term:
    updates = (call.lift(source) * call.lift(alpha)).to(source.dtype).ranked()
    return x.ranked().apply("scatter", indices.ranked(), updates, axis=axis, reduction="add")


@rule("index_copy")
def index_copy(call: Call, x: Term, axis: int, indices: Term, source: Term) -> Term:
    return x.ranked().apply("scatter", indices.ranked(), source.ranked(), axis=axis)


@rule("index_fill.int_Scalar index_fill.int_Tensor", operands="value")
def index_fill(call: Call, x: Term, axis: int, indices: Term, value: Operand) -> Term:
    x, indices = x.ranked(), indices.ranked()
    shape = list(x.shape)
    shape[axis] = indices.count
    updates = call.filler(value).expand(shape)
    return x.apply("scatter", indices, updates, axis=axis, negative_indices=1)


@rule("masked_scatter")
def masked_scatter(call: Call, x: Term, mask: Term, source: Term) -> Term:
    if source.count == 0:
        raise RefusalError("the source is empty")
    chosen = mask.expand(call.shape).reshape([math.prod(call.shape)])
    places = chosen.to(torch.int64).apply("cumsum", exclusive=1)
    taken = source.reshape([source.count]).apply("gather", chosen.select(places, 0))
    return mask.select(taken.reshape(call.shape), x)


@rule("histc")
def histogram(call: Call, x: Term, bins: int, low: float, high: float) -> Term:
    """Of integers too, as on CUDA: mixtures of experts count their tokens so."""
    if bins < 1 or low > high or not math.isfinite(high - low):
        raise RuntimeError("the bins or their range are wrong")
    x = x.reshape([x.count]).to(widened(x.dtype) if x.dtype.is_floating_point else torch.int64)
    start, end = x.like(low), x.like(high)
    if low == high and x.count:
        start, end = x.reduce("min", [0]), x.reduce("max", [0])
        margin = x.like(start.equals(end))
        start, end = start - margin, end + margin
    places = ((x - start) * bins / (end - start)).to(torch.int64).apply("clamp", 0, bins - 1)
    is_counted = ((x >= start) & (x <= end)).to(torch.int64)
    return is_counted.like(0).expand([bins]).apply("scatter", places, is_counted, reduction="add")


class _Indexed:
    """A tensor whose indexed axes are joined into one, with the positions along that one."""

    def __init__(self, x: Term, indices: list[Term | None]) -> None:
        given = {axis: index for axis, index in enumerate(indices) if index is not None}
        if any(index.dtype in (torch.bool, torch.uint8) for index in given.values()):
            raise RefusalError("the size of its result depends on a mask")
        axes = list(given)
        # As in NumPy, the indices' shape takes the axes' place if they are neighbours.
        self.axis = axes[0] if axes[-1] - axes[0] + 1 == len(axes) else 0
        others = [axis for axis in range(x.rank) if axis not in given]
        self._order = [*others[: self.axis], *axes, *others[self.axis :]]
        ordered = x.permute(self._order)
        self._ordered_shape = ordered.shape
        self.before = ordered.shape[: self.axis]
        self.after = ordered.shape[self.axis + len(axes) :]
        self.joined = ordered.reshape(
            [*self.before, math.prod(x.shape[axis] for axis in axes), *self.after]
        )

        self.positions = given[axes[0]]
        if len(axes) > 1:
            self.positions = x.builder.literal(0, torch.int64)
            for axis, index in given.items():
                # This checks an index against its own axis, and resolves a negative one.
                checked = x.builder.iota(x.shape[axis]).apply("gather", index, negative_indices=1)
                self.positions = self.positions * x.shape[axis] + checked

    def restored(self, joined: Term) -> Term:
        return joined.reshape(self._ordered_shape).permute(
            map(self._order.index, range(len(self._order)))
        )


@rule("index.Tensor _unsafe_index.Tensor")
def index(call: Call, x: Term, indices: list[Term | None]) -> Term:
    indexed = _Indexed(x, indices)
    return indexed.joined.apply("gather", indexed.positions, axis=indexed.axis, negative_indices=1)


@rule("index_put _unsafe_index_put _index_put_impl", is_claimed=False)
def index_put(
    call: Call, x: Term, indices: list[Term | None], values: Term, adds: bool, *_: Any
) -> Term:
    indexed = _Indexed(x, indices)
    positions = indexed.positions
    shape = [*indexed.before, *positions.shape, *indexed.after]
    if values.rank == 0:
        values = values.to(x.dtype)
    while values.rank > len(shape) and values.shape[0] == 1:
        values = values.reshape(values.shape[1:])
    updates = values.expand(shape).reshape([*indexed.before, positions.count, *indexed.after])
    joined = indexed.joined.apply(
        "scatter",
        positions.reshape([positions.count]),
        updates,
        axis=indexed.axis,
        negative_indices=1,
        reduction="add" if adds else "replace",
    )
    return indexed.restored(joined)
