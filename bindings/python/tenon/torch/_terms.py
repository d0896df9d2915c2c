"""A Tenon graph in PyTorch's dtypes, and the small language in which rules add to it."""

import functools
import math
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import numpy as np
import torch

from tenon import _native
from tenon._device import runtime
from tenon._dtypes import MOST_DIMENSIONS, STORAGE, DType, dense_type, to_host_array
from tenon._graph import ABSENT
from tenon.torch._extension import Source

_NAMES: dict[torch.dtype, DType] = {
    torch.bool: "bool",
    torch.int8: "i8",
    torch.int16: "i16",
    torch.int32: "i32",
    torch.int64: "i64",
    torch.uint8: "u8",
    torch.uint16: "u16",
    torch.uint32: "u32",
    torch.uint64: "u64",
    torch.float16: "f16",
    torch.bfloat16: "bf16",
    torch.float32: "f32",
    torch.float64: "f64",
}
_DTYPES = {name: dtype for dtype, name in _NAMES.items()}
_NUMBERS_IN_BLOCK = 4  # of the operator `random`

# What a rule gets for an argument that may be a tensor or a number.
Operand: TypeAlias = "Term | float"


class RefusalError(Exception):
    """The call is valid, but cannot be made a graph."""


def dtype_name(dtype: torch.dtype) -> DType:
    if dtype not in _NAMES:
        raise RefusalError(f"Tenon has no dtype {dtype}")
    return _NAMES[dtype]


def check_type(tensor: torch.Tensor) -> None:
    dtype_name(tensor.dtype)
    if tensor.dim() > MOST_DIMENSIONS:
        raise RefusalError(f"a tensor has more than {MOST_DIMENSIONS} dimensions")
    if tensor.is_neg():
        raise RefusalError("a tensor is a lazily negated view")


def widened(dtype: torch.dtype) -> torch.dtype:
    """The dtype in which arithmetic on this one is done."""
    if dtype in (torch.float16, torch.bfloat16):
        return torch.float32
    return torch.uint8 if dtype == torch.bool else dtype


class Builder:
    def __init__(self) -> None:
        self.handle = _native.graph_create(runtime())
        self.label = ""  # of the nodes that are added next
        self.sources: list[tuple[Source, int, torch.dtype]] = []  # of each input
        self.random_blocks = 0
        self._literals: dict[tuple[str, torch.dtype], Term] = {}

    def nodes(
        self, count: int, name: str, inputs: Iterable["Term | None"], **attributes: Any
    ) -> list["Term"]:
        """Adds a node with `count` outputs."""
        ids = [ABSENT if term is None else term.id for term in inputs]
        if "dtype" in attributes:
            attributes["dtype"] = _native.dtype_code(dtype_name(attributes["dtype"]))
        outputs = _native.graph_add_node(self.handle, name, 1, ids, attributes, count, self.label)
        return list(map(self._term, outputs))

    def input(
        self,
        source: tuple[Source, int, torch.dtype],
        shape: Sequence[int] = (),
        strides: Sequence[int] | None = None,
    ) -> "Term":
        name = f"{source[0].name.lower()} {source[1]}"
        added = _native.graph_add_input(self.handle, name, (dtype_name(source[2]), shape, strides))
        self.sources.append(source)
        return self._term(added)

    def literal(self, number: float, dtype: torch.dtype) -> "Term":
        """Converted as a cast would: integers wrap, and floats overflow to infinity."""
        key = repr(number), dtype
        if key not in self._literals:
            name = dtype_name(dtype)
            with np.errstate(all="ignore"):
                data = float(number) if dtype.is_floating_point else np.asarray(number)
                if isinstance(data, np.ndarray):
                    data = data.astype(STORAGE[name])
                self._literals[key] = self._constant(*to_host_array(data, name))
        return self._literals[key]

    def constant(self, tensor: torch.Tensor) -> "Term":
        check_type(tensor)
        data = tensor.detach().contiguous().reshape(-1).view(torch.uint8).numpy()
        return self._constant(dense_type(dtype_name(tensor.dtype), tensor.shape), data)

    def iota(self, length: int, dtype: torch.dtype = torch.int64) -> "Term":
        return self.nodes(1, "iota", [], length=length, dtype=dtype)[0]

    def random_state(self, count: int) -> "Term":
        """The state for a node that draws this many numbers, after those of the earlier nodes."""
        seed = self.input((Source.SEED, 0, torch.int64), [1])
        offset = self.input((Source.OFFSET, self.random_blocks, torch.int64), [1])
        self.random_blocks += math.ceil(count / _NUMBERS_IN_BLOCK)
        return concat([seed, offset], 0)

    def _constant(self, described: Any, data: Any) -> "Term":
        constant = _native.constant_create(described, data)
        return self._term(_native.graph_add_constant(self.handle, constant))

    def _term(self, tensor_id: int) -> "Term":
        dtype, shape, _ = _native.graph_get_type(self.handle, tensor_id)
        term = Term(self, _DTYPES[dtype], shape)
        term.id = tensor_id
        return term


class Term:
    """A tensor of the graph. Arithmetic never converts, but a number takes the term's dtype."""

    id: int

    def __init__(self, builder: Builder, dtype: torch.dtype, shape: tuple[int, ...]) -> None:
        self.builder = builder
        self.dtype = dtype
        self.shape = shape

    @property
    def rank(self) -> int:
        return len(self.shape)

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    def like(self, value: Operand) -> "Term":
        """A term or a number, in this term's dtype."""
        if isinstance(value, Term):
            return value.to(self.dtype)
        return self.builder.literal(value, self.dtype)

    def fitted(self, dtype: torch.dtype) -> "Term":
        """As `to`, but a number from the host must not overflow."""
        return self.to(dtype)

    def apply(self, name: str, *others: "Operand | None", **attributes: Any) -> "Term":
        """One of Tenon's operators, with this term as its first input."""
        return self.apply_for(1, name, *others, **attributes)[0]

    def apply_for(
        self, count: int, name: str, *others: "Operand | None", **attributes: Any
    ) -> list["Term"]:
        """The same, for an operator with `count` outputs."""
        inputs = [
            each if each is None or isinstance(each, Term) else self.like(each) for each in others
        ]
        return self.builder.nodes(count, name, [self, *inputs], **attributes)

    def to(self, dtype: torch.dtype) -> "Term":
        return self if dtype == self.dtype else self.apply("cast", dtype=dtype)

    def widened(self) -> "Term":
        return self.to(widened(self.dtype))

    def reshape(self, shape: Iterable[int]) -> "Term":
        sizes = tuple(shape)
        return self if sizes == self.shape else self.apply("reshape", shape=sizes)

    def expand(self, shape: Iterable[int]) -> "Term":
        sizes = tuple(shape)
        return self if sizes == self.shape else self.apply("broadcast", shape=sizes)

    def permute(self, order: Iterable[int]) -> "Term":
        return self.apply("transpose", permutation=[axis % self.rank for axis in order])

    def swap(self, first: int, second: int) -> "Term":
        order = list(range(self.rank))
        order[first], order[second] = order[second], order[first]
        return self.permute(order)

    def unsqueeze(self, axis: int) -> "Term":
        axis %= self.rank + 1
        return self.reshape([*self.shape[:axis], 1, *self.shape[axis:]])

    def ranked(self) -> "Term":
        """With at least one axis. PyTorch lets a tensor of rank 0 have the axes 0 and -1."""
        return self.reshape(self.shape or [1])

    def slice(self, axis: int, start: int, end: int, step: int = 1) -> "Term":
        return self.apply("slice", axis=axis, start=start, end=end, step=step)

    def reduce(self, name: str, axes: Iterable[int]) -> "Term":
        """Keeps the axes, with size 1."""
        return self.apply(f"reduce_{name}", axes=list(axes), keep_dims=1)

    def select(self, chosen: Operand, other: Operand) -> "Term":
        """Of a condition. One of the two must be a term."""
        model = chosen if isinstance(chosen, Term) else other
        assert isinstance(model, Term)
        return self.apply("select", model.like(chosen), model.like(other))

    def equals(self, other: Operand) -> "Term":
        return self.apply("equal", other)

    def __add__(self, other: Operand) -> "Term":
        return self.apply("add", other)

    def __sub__(self, other: Operand) -> "Term":
        return self.apply("sub", other)

    def __rsub__(self, other: float) -> "Term":
        return self.like(other) - self

    def __mul__(self, other: Operand) -> "Term":
        return self.apply("mul", other)

    def __truediv__(self, other: Operand) -> "Term":
        return self.apply("div", other)

    def __rtruediv__(self, other: float) -> "Term":
        return self.like(other) / self

    def __neg__(self) -> "Term":
        return self.apply("neg") if self.dtype.is_signed else 0 - self

    def __abs__(self) -> "Term":
        return self.apply("abs")

    def __lt__(self, other: Operand) -> "Term":
        return self.apply("less", other)

    def __le__(self, other: Operand) -> "Term":
        return self.apply("less_equal", other)

    def __gt__(self, other: Operand) -> "Term":
        return self.apply("greater", other)

    def __ge__(self, other: Operand) -> "Term":
        return self.apply("greater_equal", other)

    def __and__(self, other: Operand) -> "Term":
        return self.apply("bitwise_and", other)

    def __or__(self, other: Operand) -> "Term":
        return self.apply("bitwise_or", other)

    def __invert__(self) -> "Term":
        return self.apply("bitwise_not")

    def __bool__(self) -> bool:
        raise TypeError("a term has no value until its program runs")


class HostNumber(Term):
    """A number that each launch brings. The host converts it, so a device needs no f64 for it."""

    def __init__(self, builder: Builder, dtype: torch.dtype, slot: int) -> None:
        super().__init__(builder, dtype, ())
        self._slot = slot
        self._converted: dict[torch.dtype, Term] = {}

    @functools.cached_property
    def id(self) -> int:  # type: ignore[override]
        return self.to(self.dtype).id

    def to(self, dtype: torch.dtype) -> Term:
        if dtype not in self._converted:
            sent = torch.bool if dtype == torch.bool else torch.int64
            sent = widened(dtype) if dtype.is_floating_point else sent
            given = self.builder.input((Source.NUMBER, self._slot, sent))
            self._converted[dtype] = given.to(dtype)
        return self._converted[dtype]

    def fitted(self, dtype: torch.dtype) -> Term:
        return self.builder.input((Source.FITTED_NUMBER, self._slot, dtype))


def concat(parts: Sequence[Term], axis: int) -> Term:
    return parts[0].apply("concat", *parts[1:], axis=axis)
