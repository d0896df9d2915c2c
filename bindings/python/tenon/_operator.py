"""Launching: single operators at once, and compiled graphs."""

import functools
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, TypeVar

from tenon import _native
from tenon._device import (
    Device,
    Stream,
    choose_stream,
    explain_sticking,
    mixed_devices,
    read_list,
)
from tenon._dtypes import TensorType
from tenon._errors import InvalidArgumentError, OutOfRangeError
from tenon._operator_cache import Call, output_types
from tenon._schemas import Schema
from tenon._storage import Storage
from tenon._tensor import Tensor

# How many sets of symbol values an operator remembers the types of its operands for.
_REMEMBERED_SHAPES = 64


def _launch(
    handle: _native.Handle,
    stream: Stream,
    inputs: Sequence[Tensor | bytes],
    state: Sequence[Tensor],
    outputs: Sequence[Tensor],
    symbols: tuple[int, ...] = (),
) -> None:
    """`state` lists the inputs that are also written."""
    for tensor in (*state, *outputs):
        tensor._storage.before_write(stream)
    bindings: list[tuple[_native.Handle, int] | bytes] = []
    for operand in inputs:
        if isinstance(operand, Tensor):
            operand._storage.before_read(stream)
            bindings.append((operand._storage.memory, operand._offset))
        else:
            bindings.append(operand)
    results = tuple([(tensor._storage.memory, tensor._offset) for tensor in outputs])
    try:
        _native.operator_launch(handle, stream._handle, tuple(bindings), results, symbols)
    except OutOfRangeError as error:
        explain_sticking(error)
        raise


def _allocate(outputs: Sequence[tuple[TensorType, int]], stream: Stream) -> list[Tensor]:
    return [Tensor(Storage.allocate(size, stream), output) for output, size in outputs]


def _stream_for(
    name: str, tensors: Sequence[Tensor], device: Device | str | None, stream: Stream | None
) -> Stream:
    if device is None and stream is None and tensors:
        device = tensors[0]._storage.device
    stream = choose_stream(device, stream)
    for tensor in tensors:
        if tensor._storage.device is not stream.device:
            raise mixed_devices(f"{name}: a tensor", tensor.device, stream.device)
    return stream


def _given_outputs(schema: Schema, out: Any) -> list[Tensor]:
    outputs = list(out) if isinstance(out, tuple | list) else [out]
    if len(outputs) != schema.output_count or not all(isinstance(t, Tensor) for t in outputs):
        raise TypeError(f"{schema.name}: out must be {schema.output_count} tensor(s)")
    return outputs


def _overwritten_input(operands: Sequence[object], output: Tensor) -> int | None:
    place = (output._storage, output._offset, output._type)
    for index, operand in enumerate(operands):
        if (
            isinstance(operand, Tensor)
            and (operand._storage, operand._offset, operand._type) == place
        ):
            return index
    return None


def run_now(
    schema: Schema,
    operands: Sequence[Any],
    attributes: Mapping[str, Any],
    out: object = None,
    device: Device | str | None = None,
    stream: Stream | None = None,
) -> list[Tensor]:
    """Submits one operator. Each operand is a tensor, a number, or None if it is left out."""
    types: list[TensorType | None] = []
    inputs: list[Tensor | bytes] = []
    tensors: list[Tensor] = []
    for index, operand in enumerate(operands):
        if isinstance(operand, Tensor):
            types.append(operand._type)
            inputs.append(operand)
            tensors.append(operand)
        elif operand is None:
            types.append(None)
        else:
            dtype, scalar = schema.convert_number(index, operands, Tensor)
            types.append(TensorType(dtype, (), ()))
            inputs.append(scalar.tobytes())

    given = [] if out is None else _given_outputs(schema, out)
    stream = _stream_for(schema.name, tensors + given, device, stream)
    in_place = _overwritten_input(operands, given[0]) if given else None
    call = Call(
        schema.name,
        schema.version,
        tuple(types),
        schema.convert_attributes(attributes) if attributes else (),
        tuple([tensor._type for tensor in given]),
        in_place,
    )
    compiled = stream.device._compile(call)
    results = given or _allocate(compiled.outputs, stream)
    state_count = 0 if in_place is None else 1
    _launch(compiled.handle, stream, inputs, results[:state_count], results[state_count:])
    return results


@dataclass(frozen=True)
class Placement:
    operator: str
    placement: str  # "native", "portable", "expanded", "subgraph", "host" or "runtime"
    reason: str  # why the earlier choices were passed over


@dataclass(frozen=True)
class Step:
    operator: str
    label: str
    placement: str  # as for a node
    members: str  # the operators that were fused into it
    nanoseconds: int  # its total so far, if the graph was compiled with `profile`


@dataclass(frozen=True)
class Stage:
    name: str
    nodes: int
    graphviz: str


_Record = TypeVar("_Record", Placement, Step, Stage)


class Compiled:
    """What the compiler made of a graph."""

    def __init__(self, handle: _native.Handle) -> None:
        self._handle = handle

    @property
    def placements(self) -> list[Placement]:
        """Where each node runs."""
        return self._read("node", Placement)

    @property
    def constant_bytes(self) -> int:
        """What its constants take on the device, shared ones included."""
        return int(_native.query(self._handle, "constant_bytes"))

    @property
    def steps(self) -> list[Step]:
        """What the latest sizes launch, in order."""
        return self._read("step", Step)

    @property
    def stages(self) -> list[Stage]:
        """The graph as it was given and after each pass, if it was compiled with `explain`."""
        return self._read("stage", Stage)

    def _read(self, name: str, record: type[_Record]) -> list[_Record]:
        """A list of the operator's, whose properties have the names of the record's fields."""
        properties = (field.name for field in fields(record))
        return [record(*item) for item in read_list(self._handle, name, *properties)]


class Operator(Compiled):
    """A compiled graph, from `Graph.compile`. Many threads and streams may call it at once."""

    def __init__(
        self,
        handle: _native.Handle,
        device: Device,
        symbol_sources: Mapping[str, tuple[int, int] | None],
    ) -> None:
        """`symbol_sources` has, for each symbol, an input and an axis that show its value."""
        super().__init__(handle)
        self.device = device
        self._symbol_sources = symbol_sources
        self._inputs = read_list(handle, "input", "name", "state")
        input_indices = range(len(self._inputs))

        @functools.lru_cache(_REMEMBERED_SHAPES)
        def types_for(
            symbols: tuple[int, ...],
        ) -> tuple[list[TensorType], Sequence[tuple[TensorType, int]]]:
            inputs = (_native.operator_input_type(handle, symbols, i) for i in input_indices)
            return [TensorType(*fields) for fields in inputs], output_types(handle, symbols)

        self._types_for = types_for

    def __call__(
        self,
        *inputs: Tensor,
        symbols: Mapping[str, int] | None = None,
        stream: Stream | None = None,
    ) -> tuple[Tensor, ...]:
        """Takes the inputs and returns the outputs, each in the order the graph added them.

        State is changed in place. `symbols` gives those that no input's shape shows.
        """
        names = [name for name, _ in self._inputs]
        if len(inputs) != len(names) or not all(isinstance(t, Tensor) for t in inputs):
            raise TypeError(f"the graph takes a tensor for each of its inputs {names}")
        stream = _stream_for("the graph", inputs, self.device, stream)
        values = self._symbol_values(inputs, symbols or {})
        expected_inputs, outputs = self._types_for(values)
        for name, tensor, expected in zip(names, inputs, expected_inputs, strict=True):
            given = tensor._type
            if (given.dtype, given.shape) != expected[:2] or not given.same_layout(expected):
                raise InvalidArgumentError(f"input {name!r} must be {expected}, and is {given}")

        state = [t for t, (_, is_state) in zip(inputs, self._inputs, strict=True) if is_state]
        results = _allocate(outputs, stream)
        _launch(self._handle, stream, inputs, state, results, values)
        return tuple(results)

    def _symbol_values(self, inputs: Sequence[Tensor], given: Mapping[str, int]) -> tuple[int, ...]:
        if unknown := given.keys() - self._symbol_sources.keys():
            raise InvalidArgumentError(f"the graph has no symbol {min(unknown)!r}")

        def value(name: str, source: tuple[int, int] | None) -> int:
            if name in given:
                return operator.index(given[name])
            if source is None:
                raise InvalidArgumentError(
                    f"no input shows the symbol {name!r}: give it in symbols"
                )
            index, axis = source
            if axis >= len(inputs[index].shape):
                input_name = self._inputs[index][0]
                raise InvalidArgumentError(f"input {input_name!r} has too few dimensions")
            return inputs[index].shape[axis]

        return tuple(value(name, source) for name, source in self._symbol_sources.items())
