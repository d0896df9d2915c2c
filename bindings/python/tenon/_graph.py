"""Graphs, which are built without a device and compiled for one."""

import operator
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import ArrayLike, DTypeLike

from tenon import _native
from tenon._device import Device, runtime, to_device
from tenon._dtypes import DType, dense_type, to_dtype, to_host_array
from tenon._errors import InvalidArgumentError
from tenon._operator import Operator
from tenon._schemas import Schema
from tenon._tensor import Tensor

ABSENT = 0  # the id of an optional input that is left out


class Constant:
    """A copy of host data, uploaded once for each device however many graphs use it."""

    def __init__(self, data: ArrayLike, dtype: DTypeLike | None = None) -> None:
        self._handle = _native.constant_create(*to_host_array(data, dtype))


@dataclass(frozen=True, repr=False)
class Dim:
    """A dimension that is known only at launch. It takes +, -, * and //."""

    _graph: "Graph"
    _token: int

    def __repr__(self) -> str:
        return self._graph._dim_names.get(self._token, "?")

    def __add__(self, other: "Dim | int") -> "Dim | int":
        return self._graph._combine("add", self, other)

    def __radd__(self, other: int) -> "Dim | int":
        return self._graph._combine("add", other, self)

    def __sub__(self, other: "Dim | int") -> "Dim | int":
        return self._graph._combine("subtract", self, other)

    def __rsub__(self, other: int) -> "Dim | int":
        return self._graph._combine("subtract", other, self)

    def __mul__(self, other: "Dim | int") -> "Dim | int":
        return self._graph._combine("multiply", self, other)

    def __rmul__(self, other: int) -> "Dim | int":
        return self._graph._combine("multiply", other, self)

    def __floordiv__(self, other: "Dim | int") -> "Dim | int":
        return self._graph._combine("divide", self, other)

    def minimum(self, other: "Dim | int") -> "Dim | int":
        return self._graph._combine("minimum", self, other)

    def maximum(self, other: "Dim | int") -> "Dim | int":
        return self._graph._combine("maximum", self, other)


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor of a graph. `tenon.ops` takes these, and adds a node instead of running."""

    dtype: DType
    shape: tuple[Dim | int, ...]
    graph: "Graph" = field(repr=False)
    _id: int = field(repr=False)

    def __bool__(self) -> bool:
        raise TypeError("a graph's value is not known until it runs; choose with ops.select")


class Graph:
    """Each node is checked as it is added. Build a graph from one thread at a time."""

    def __init__(self) -> None:
        self._handle = _native.graph_create(runtime())
        self._dim_names: dict[int, str] = {}  # of the symbols, by token
        self._input_shapes: list[list[int]] = []

    def symbol(self, name: str, minimum: int, maximum: int) -> Dim:
        """A dimension whose value, within these bounds, each launch gives."""
        if name in self._dim_names.values():
            raise InvalidArgumentError(f"the graph already has a symbol {name!r}")
        token = _native.graph_add_symbol(self._handle, name, (minimum, maximum))
        self._dim_names[token] = name
        return Dim(self, token)

    def input(
        self,
        name: str,
        shape: Iterable[Dim | int],
        dtype: DTypeLike = "f32",
        strides: Iterable[Dim | int] | None = None,
    ) -> Value:
        """The next input, which is dense unless it has `strides`."""
        dims = list(map(self._token, shape))
        steps = None if strides is None else list(map(self._token, strides))
        value = _native.graph_add_input(self._handle, name, (to_dtype(dtype), dims, steps))
        self._input_shapes.append(dims)
        return self._value(value)

    def constant(self, data: Constant | ArrayLike) -> Value:
        constant = data if isinstance(data, Constant) else Constant(data)
        return self._value(_native.graph_add_constant(self._handle, constant._handle))

    def output(self, name: str, value: Value) -> None:
        """The next output."""
        _native.graph_add_output(self._handle, name, self._id(value), None)

    def update_state(self, state: Value, value: Value) -> None:
        """Makes an input state: after each launch, the tensor given for it holds `value`."""
        _native.graph_update_state(self._handle, self._id(state), self._id(value))

    def compile(
        self,
        device: Device | str | None = None,
        *,
        fallback: bool | None = None,
        **options: str | int,
    ) -> Operator:
        """`fallback` lets nodes run on the host; by default, if the device was opened so.

        The other options are those of docs/compiler.md, such as `precision="O2"`.
        """
        device = to_device(device)
        options["fallback"] = device.fallback if fallback is None else fallback
        handle = _native.graph_compile(self._handle, device._handle, options)
        places = {
            dim: (index, axis)
            for index, shape in reversed(list(enumerate(self._input_shapes)))
            for axis, dim in enumerate(shape)
        }
        sources = {name: places.get(token) for token, name in self._dim_names.items()}
        return Operator(handle, device, sources)

    def _add_node(
        self, schema: Schema, operands: Sequence[Any], attributes: Mapping[str, Any]
    ) -> list[Value]:
        def input_id(index: int, operand: Any) -> int:
            if operand is None:
                return ABSENT
            if isinstance(operand, Value | Tensor):
                return self._id(operand)
            dtype, scalar = schema.convert_number(index, operands, Value)
            constant = _native.constant_create(dense_type(dtype, ()), scalar)
            return _native.graph_add_constant(self._handle, constant)

        converted = dict(schema.convert_attributes(attributes, self._token))
        inputs = [input_id(index, operand) for index, operand in enumerate(operands)]
        outputs = _native.graph_add_node(
            self._handle, schema.name, schema.version, inputs, converted, schema.output_count, ""
        )
        return list(map(self._value, outputs))

    def _combine(self, operation: str, left: Dim | int, right: Dim | int) -> Dim | int:
        tokens = self._token(left), self._token(right)
        return self._dim(_native.graph_combine_dims(self._handle, operation, *tokens))

    def _dim(self, token: int) -> Dim | int:
        return Dim(self, token) if _native.is_symbolic(token) else token

    def _token(self, dim: Dim | int) -> int:
        if not isinstance(dim, Dim):
            return operator.index(dim)
        if dim._graph is not self:
            raise InvalidArgumentError(f"the dimension {dim} belongs to another graph")
        return dim._token

    def _value(self, tensor_id: int) -> Value:
        dtype, shape, _ = _native.graph_get_type(self._handle, tensor_id)
        return Value(dtype, tuple(map(self._dim, shape)), self, tensor_id)

    def _id(self, value: object) -> int:
        if not isinstance(value, Value):
            raise TypeError(f"a graph takes its own inputs, constants and results, not {value!r}")
        if value.graph is not self:
            raise InvalidArgumentError(f"{value} belongs to another graph")
        return value._id
