"""Eager mode: translates one call of an operator to a program, which the extension keeps.

The extension calls the three public functions, from any thread.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch._prims_common import is_non_overlapping_and_dense_or_false

from tenon.torch import _extension, _fallback
from tenon.torch._table import Op, find_operator, operand_names
from tenon.torch._terms import RefusalError
from tenon.torch._trace import Number, Trace, invoke, isolated, leaves, map_leaves, uncompiled

_NO_SLOT = -1
# These may write a tensor whose elements share an address, since all get the same value.
_FILLS = ("aten::fill_", "aten::zero_")

report_fallback = _fallback.report


@uncompiled
def operand_arguments(name: str) -> list[bool]:
    op = find_operator(name)
    return [argument.name in operand_names(op) for argument in op._schema.arguments]


@uncompiled
def translate(
    name: str, values: Sequence[Any], slots: Sequence[int], device: int
) -> tuple[_extension.Program, list[list[int]]] | str:
    """The program and the slots of each result, or why the device cannot run the call."""
    op = find_operator(name)
    given = {each.name: value for each, value in zip(op._schema.arguments, values, strict=True)}
    with isolated():
        _check_overlap(op, given)
        try:
            return _Translation(op, iter(slots)).run(given, device)
        except RefusalError as refusal:
            return str(refusal)
        except (torch.OutOfMemoryError, MemoryError):
            raise
        except Exception as error:
            failure = f"{type(error).__name__}: {error}"
        _check_on_host(op, given)
        return failure


def _has_repeats(tensor: torch.Tensor) -> bool:
    axes = zip(tensor.shape, tensor.stride(), strict=True)
    return tensor.numel() > 0 and any(size > 1 and stride == 0 for size, stride in axes)


def _check_overlap(op: Op, given: dict[str, Any]) -> None:
    for argument in op._schema.arguments:
        if not (argument.alias_info and argument.alias_info.is_write):
            continue
        for tensor in leaves(given[argument.name]):
            if tensor is None or not _has_repeats(tensor):
                continue
            if op._schema.name not in _FILLS:
                raise RuntimeError(
                    f"{op._schema.name}: unsupported operation: more than one element of the "
                    "written-to tensor refers to a single memory location"
                )
            axes = zip(tensor.shape, tensor.stride(), strict=True)
            sizes = [size if stride else 1 for size, stride in axes]
            given[argument.name] = tensor.as_strided(sizes, tensor.stride())


def _check_on_host(op: Op, given: dict[str, Any]) -> None:
    """If a trace failed because the call is wrong, PyTorch's kernel has the error users know."""

    def to_host(value: Any) -> Any:
        if isinstance(value, torch.Tensor):
            return value.to("cpu", copy=True)
        if isinstance(value, torch.device):
            return torch.device("cpu")
        return torch.Generator() if isinstance(value, torch.Generator) else value

    try:
        invoke(op, op, {name: map_leaves(to_host, value) for name, value in given.items()})
    except Exception as error:
        cause = str(error).removeprefix(f"{op.overloadpacket.__name__}: ")
        raise type(error)(f"{op._schema.name}: {cause}") from None


class _Translation:
    def __init__(self, op: Op, slots: Iterator[int]) -> None:
        self._op = op
        self._slots = slots
        self._trace = Trace()
        self._inputs: dict[int, Any] = {}  # by slot
        self._outputs: list[torch.Tensor] = []

    def run(self, given: dict[str, Any], device: int) -> tuple[_extension.Program, list[list[int]]]:
        operands = operand_names(self._op)
        arguments = {
            name: map_leaves(self._add_operand if name in operands else self._add_tensor, value)
            for name, value in given.items()
        }
        returned = self._trace.call(self._op, (), arguments)
        declared = self._op._schema.returns
        results = [returned] if len(declared) == 1 else returned or []
        slots = [
            [] if each.alias_info else list(map(self._add_result, leaves(result)))
            for each, result in zip(declared, results, strict=True)
        ]
        return self._trace.compile(self._op._schema.name, device, self._outputs), slots

    def _add_operand(self, value: Any) -> Any:
        if not isinstance(value, int | float | complex):
            return self._add_tensor(value)
        slot = next(self._slots)
        if slot == _NO_SLOT or isinstance(value, complex):
            return value
        return self._inputs.setdefault(slot, Number(value, slot))

    def _add_tensor(self, value: Any) -> Any:
        if not isinstance(value, torch.Tensor):
            return value
        slot = next(self._slots)
        if slot not in self._inputs:
            self._inputs[slot] = self._trace.storages.add_input(value, slot)
        return self._inputs[slot]

    def _add_result(self, result: Any) -> int:
        if result is None:
            return _NO_SLOT
        if not isinstance(result, torch.Tensor):
            if not isinstance(result, int) or isinstance(result, bool):
                raise RefusalError(f"it gives a {type(result).__name__}")
            return result
        if not (result.is_meta and is_non_overlapping_and_dense_or_false(result)):
            term = self._trace.storages.read(result)
            result = torch.empty_like(result, device="meta")
            self._trace.storages.define(result, term)
        self._outputs.append(result)
        return len(self._inputs) + len(self._outputs) - 1
