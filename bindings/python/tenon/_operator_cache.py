"""The compiled forms of single operators, kept for each device."""

import functools
from collections.abc import Callable
from typing import NamedTuple

from tenon import _native
from tenon._dtypes import TensorType

# Enough for every distinct call in a step of a large model; the least recently used goes first.
CAPACITY = 1024


class Call(NamedTuple):
    """Everything that compiling depends on, and so the cache's key."""

    name: str
    version: int
    inputs: tuple[TensorType | None, ...]
    attributes: tuple[tuple[str, object], ...]
    given_outputs: tuple[TensorType, ...]
    in_place: int | None  # the input that the first output overwrites


class CompiledCall(NamedTuple):
    handle: _native.Handle
    outputs: tuple[tuple[TensorType, int], ...]  # to allocate, each with its size in bytes


def output_types(
    operator: _native.Handle, symbols: tuple[int, ...]
) -> tuple[tuple[TensorType, int], ...]:
    indices = range(_native.query(operator, "output.count"))
    types = (TensorType(*_native.operator_output_type(operator, symbols, i)) for i in indices)
    return tuple((output, output.byte_range()[1]) for output in types)


def operator_cache(device: _native.Handle, *, fallback: bool) -> Callable[[Call], CompiledCall]:
    @functools.lru_cache(CAPACITY)
    def compile_call(call: Call) -> CompiledCall:
        options: dict[str, object] = {"fallback": fallback}
        if call.in_place is not None:
            options["in_place"] = call.in_place
        handle = _native.operator_create(
            device,
            call.name,
            call.version,
            call.inputs,
            call.given_outputs,
            dict(call.attributes),
            options,
        )
        return CompiledCall(handle, () if call.given_outputs else output_types(handle, ()))

    return compile_call
