"""The table of rules, each of which turns some of PyTorch's operators into Tenon's.

A rule is written once, for the functional form. It serves the in-place and `out=` forms too, in
eager mode and under torch.compile. What has no rule is decomposed by PyTorch into what has.
"""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar

import torch
from torch._ops import OpOverload

from tenon.torch._storages import Storages
from tenon.torch._terms import Builder, Operand, Term, widened

Op: TypeAlias = OpOverload[..., Any]
Function = TypeVar("Function", bound=Callable[..., Any])

# What a factory takes, and its `out=` form takes from the tensor.
_FACTORY_OPTIONS = ("dtype", "layout", "device", "pin_memory")


@dataclass
class Call:
    """A rule's first argument. The others are the operator's, with a term for each tensor."""

    name: str  # of the operator, without its overload, such as "add"
    builder: Builder
    storages: Storages
    given: dict[str, Any]  # the arguments by name, with meta tensors and plain numbers
    results: list[Any]  # as PyTorch infers them, with meta tensors

    @property
    def dtype(self) -> torch.dtype:
        """Of the first result."""
        dtype: torch.dtype = self.results[0].dtype
        return dtype

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.results[0].shape)

    @property
    def spatial_rank(self) -> int:
        """Of an operator whose name has it, such as max_pool2d."""
        return next(count for count in (1, 2, 3) if f"{count}d" in self.name)

    def lift(self, value: Operand, dtype: torch.dtype | None = None) -> Term:
        """By default, in the dtype in which the first result is computed."""
        dtype = dtype or widened(self.dtype)
        return value.to(dtype) if isinstance(value, Term) else self.builder.literal(value, dtype)

    def filler(self, value: Operand) -> Term:
        """A value for elements of the first result. PyTorch lets only a lone one overflow."""
        if isinstance(value, Term) and math.prod(self.shape) > 1:
            return value.fitted(self.dtype)
        return self.lift(value, self.dtype)

    def write(self, tensor: torch.Tensor, value: Term) -> None:
        """Changes a tensor of `given`."""
        self.storages.write(tensor, conform(value, tensor))


def conform(term: Term, tensor: torch.Tensor) -> Term:
    """Cast, and then reshaped or broadcast, so that no rule has to."""
    term = term.to(tensor.dtype)
    return term.reshape(tensor.shape) if term.count == tensor.numel() else term.expand(tensor.shape)


@dataclass(frozen=True)
class Rule:
    function: Callable[..., Any]
    operands: tuple[str, ...]
    is_claimed: bool
    has_meta: bool


_rules: dict[Op, Rule] = {}


@functools.cache
def find_operator(name: str) -> Op:
    """From "aten::add.Tensor", or "relu"."""
    namespace, _, rest = name.rpartition("::")
    packet, _, overload = rest.partition(".")
    found: Op = getattr(
        getattr(getattr(torch.ops, namespace or "aten"), packet), overload or "default"
    )
    return found


def rule(
    names: str, *, operands: str = "", is_claimed: bool = True, has_meta: bool = True
) -> Callable[[Function], Function]:
    """Enters a function for the operators named, with spaces between them.

    It returns a term for each result, or None for one that nothing reads.

    operands    the arguments whose numbers are given at launch, so that a new value compiles
                nothing. The rule gets a term for them, unless the number is 0, 1 or -1.
    is_claimed  False if eager mode is better served by PyTorch's own composition.
    has_meta    False if it returns nothing new, and PyTorch cannot check it on meta tensors.
    """

    def enter(function: Function) -> Function:
        for name in names.split():
            entry = Rule(function, tuple(operands.split()), is_claimed, has_meta)
            _rules[find_operator(name)] = entry
        return function

    return enter


def find_rule(op: Op) -> Rule | None:
    return _rules.get(op)


def claimed_operators() -> Iterator[str]:
    """With their in-place forms."""
    for op, entry in _rules.items():
        if not entry.is_claimed:
            continue
        yield op.name()
        packet = getattr(torch.ops.aten, f"{op.overloadpacket.__name__}_", None)
        in_place = getattr(packet, op._overloadname, None)
        if in_place is not None and in_place not in _rules and functional_form(in_place) is op:
            yield in_place.name()


def _inputs(op: Op, ignored: tuple[str, ...] = ()) -> list[str]:
    arguments = op._schema.arguments
    return [str(each.type) for each in arguments if not each.is_out and each.name not in ignored]


@functools.cache
def functional_form(op: Op) -> Op | None:
    """Of an operator that writes either its first argument or its `out=` ones, and no other."""
    written = [
        each for each in op._schema.arguments if each.alias_info and each.alias_info.is_write
    ]
    name = op._schema.name
    if written and all(each.is_out for each in written):
        result_count = len(written)
    elif name.endswith("_") and [each.name for each in written] == [op._schema.arguments[0].name]:
        name, result_count = name.removesuffix("_"), 1
    else:
        return None
    namespace, _, packet_name = name.partition("::")
    packet = getattr(getattr(torch.ops, namespace), packet_name, None)
    overloads = [getattr(packet, each) for each in packet.overloads()] if packet else []
    for ignored in ((), _FACTORY_OPTIONS):
        for other in overloads:
            is_functional = not other._schema.is_mutable
            has_results = len(other._schema.returns) == result_count
            if is_functional and has_results and _inputs(other, ignored) == _inputs(op):
                return other  # type: ignore[no-any-return]
    return None


def operand_names(op: Op) -> tuple[str, ...]:
    form = op if op in _rules else functional_form(op)
    return _rules[form].operands if form in _rules else ()
