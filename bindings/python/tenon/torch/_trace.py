"""Runs PyTorch's operators on meta tensors, and builds the Tenon graph that does the same."""

import contextlib
import functools
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from torch._C import DispatchKey, DispatchKeySet
from torch._decomp import decomposition_table
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes

from tenon import _native
from tenon.torch import _extension
from tenon.torch._storages import Storages
from tenon.torch._table import Call, Function, Op, Rule, conform, find_rule, functional_form
from tenon.torch._terms import Builder, HostNumber, RefusalError, check_type

# This one is meant for export, and gives another second result than its operator.
_INEXACT_DECOMPOSITIONS = ("aten::_scaled_dot_product_flash_attention_for_cpu",)

# Entering a mode sets flags of PyTorch that all threads share.
_tracing = threading.RLock()


@dataclass(frozen=True)
class Number:
    """An argument whose value is given at launch. This one is only an example."""

    example: float
    slot: int


@contextlib.contextmanager
def isolated() -> Iterator[None]:
    """Sets aside the caller's modes, autograd and autocast, which are no part of an operator."""
    included = DispatchKeySet(DispatchKey.BackendSelect)
    excluded = DispatchKeySet(DispatchKey.ADInplaceOrView)
    for key in ("AutogradFunctionality", "AutogradOther", "AutocastCPU", "AutocastPrivateUse1"):
        excluded = excluded.add(getattr(DispatchKey, key))
    with (
        _tracing,
        _disable_current_modes(),
        torch._C.DisableTorchFunction(),
        torch._C._ForceDispatchKeyGuard(included, excluded),
    ):
        yield


def uncompiled(function: Function) -> Function:
    """Hides a function from torch.compile, which may be watching the frames of its caller."""
    hidden: Function = torch.compiler.disable(function)
    return hidden


def map_leaves(function: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [map_leaves(function, item) for item in value]
    return function(value)


def leaves(value: Any) -> list[Any]:
    if isinstance(value, list | tuple):
        return [leaf for item in value for leaf in leaves(item)]
    return [value]


def invoke(function: Callable[..., Any], op: Op, given: Mapping[str, Any]) -> Any:
    """Passes arguments that are given by name as the operator's schema wants them."""
    arguments = [each for each in op._schema.arguments if each.name in given]
    positional = [given[each.name] for each in arguments if not each.kwarg_only]
    return function(
        *positional, **{each.name: given[each.name] for each in arguments if each.kwarg_only}
    )


def _for_meta(value: Any) -> Any:
    if isinstance(value, Number):
        return value.example
    if isinstance(value, torch.device) and value.type == "tenon":
        return torch.device("meta")
    return None if isinstance(value, torch.Generator) else value


def _is_on_host(given: Mapping[str, Any]) -> bool:
    """Decompositions compute some constants with the CPU."""
    return not any(
        (isinstance(leaf, torch.Tensor) and leaf.is_meta)
        or (isinstance(leaf, torch.device) and leaf.type == "meta")
        for leaf in leaves(list(given.values()))
    )


class Trace(TorchDispatchMode):
    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._builder = Builder()
        self.storages = Storages(self._builder)
        self._decomposing: list[tuple[Op, str]] = []

    def __torch_dispatch__(
        self, op: Op, types: Any, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        return self.call(op, args, kwargs or {})

    def call(self, op: Op, args: Sequence[Any], kwargs: Mapping[str, Any]) -> Any:
        """Gives what the operator would, with meta tensors."""
        if not self._decomposing:
            self._builder.label = op._schema.name
        names = (each.name for each in op._schema.arguments)
        return self._call(op, dict(zip(names, args, strict=False)) | dict(kwargs))

    def compile(
        self, name: str, device: int, outputs: Sequence[torch.Tensor]
    ) -> _extension.Program:
        """Each of `outputs` is laid out without gaps or repeats."""
        written = self.storages.written_inputs()
        for storage in written:
            self.storages.make_state(storage)
        handle = self._builder.handle
        for index, tensor in enumerate(outputs):
            term = self.storages.read(tensor)
            _native.graph_add_output(handle, f"result {index}", term.id, tensor.stride())
        has_work = any(each.numel() for each in [*outputs, *(each.base for each in written)])
        resized = {
            each.slot: each.view[:3]
            for each in written
            if each.is_resized and each.slot is not None
        }
        try:
            return _extension.compile(
                name,
                device,
                _native.address(handle) if has_work else 0,
                self._builder.sources,
                [(tensor.dtype, tensor.shape, tensor.stride()) for tensor in outputs],
                resized,
                self._builder.random_blocks,
            )
        except NotImplementedError as error:
            reason = str(error).removeprefix(f"{name}: ").partition("; the option fallback")[0]
            raise RefusalError(reason) from None

    def _call(self, op: Op, arguments: Mapping[str, Any]) -> Any:
        given = {name: map_leaves(_for_meta, value) for name, value in arguments.items()}
        if _is_on_host(given) or torch.Tag.inplace_view in op.tags:
            return invoke(op, op, given)
        if found := find_rule(op):
            return self._apply(found, op, arguments, given)
        if form := functional_form(op):
            return self._write_results(op, form, arguments)
        if op.is_view and not op.has_kernel_for_dispatch_key(DispatchKey.CompositeImplicitAutograd):
            return invoke(op, op, given)  # It is read by its strides.
        return self._decompose(op, given)

    def _apply(
        self, found: Rule, op: Op, arguments: Mapping[str, Any], given: dict[str, Any]
    ) -> Any:
        if found.has_meta:
            result = invoke(op, op, given)
        else:
            result = next(iter(given.values())) if op._schema.returns else None
        results = leaves(result)
        tensors = [each for each in results if isinstance(each, torch.Tensor)]
        for tensor in tensors:
            check_type(tensor)

        terms: list[Any] = []
        if op._schema.is_mutable or any(tensor.numel() for tensor in tensors):
            values = []
            for each in op._schema.arguments:
                given.setdefault(each.name, each.default_value)
                value = arguments.get(each.name, each.default_value)
                values.append(None if each.is_out else map_leaves(self._for_rule, value))
            call = Call(op.overloadpacket.__name__, self._builder, self.storages, given, results)
            terms = leaves(found.function(call, *values))
        for index, tensor in enumerate(results):
            term = terms[index] if index < len(terms) else None
            if not isinstance(tensor, torch.Tensor):
                continue
            if term is not None and tensor.numel():
                self.storages.define(tensor, conform(term, tensor))
            elif self.storages.find(tensor) is None:
                self.storages.define(
                    tensor, conform(self._builder.literal(0, tensor.dtype), tensor)
                )
        return result

    def _for_rule(self, value: Any) -> Any:
        if isinstance(value, Number):
            dtype = torch.int64 if isinstance(value.example, int) else torch.float64
            return HostNumber(self._builder, dtype, value.slot)
        if isinstance(value, complex):
            raise RefusalError("Tenon has no complex numbers")
        return self.storages.read(value) if isinstance(value, torch.Tensor) else value

    def _write_results(self, op: Op, form: Op, arguments: Mapping[str, Any]) -> Any:
        declared = op._schema.arguments
        outs = [arguments[each.name] for each in declared if each.is_out]
        targets = outs or [arguments[declared[0].name]]
        # The two forms may name their arguments differently.
        inputs = [each.name for each in declared if not each.is_out]
        names = [each.name for each in form._schema.arguments]
        given = {
            new: arguments[old] for old, new in zip(inputs, names, strict=False) if old in arguments
        }
        if len(names) > len(inputs):
            given |= {"dtype": targets[0].dtype, "device": targets[0].device}
        results = leaves(self._call(form, given))
        for target, result in zip(leaves(targets), results, strict=True):
            if not torch.can_cast(result.dtype, target.dtype):
                raise RuntimeError(f"{result.dtype} cannot be cast to {target.dtype}")
            term = self.storages.read(result)
            if target.shape != result.shape:
                if not outs:
                    raise RuntimeError(f"{result.shape} does not fit in place in {target.shape}")
                target.resize_(result.shape)
            self.storages.write(target, conform(term, target))
        if not op._schema.returns:
            return None
        return targets[0] if len(targets) == 1 else tuple(targets)

    def _decompose(self, op: Op, given: Mapping[str, Any]) -> Any:
        # PyTorch defines some operators by primitives, and those by the operators. A factory may
        # come by again, but only with other arguments.
        entry = op, repr([map_leaves(_describe, value) for value in given.values()])
        if entry not in self._decomposing:
            self._decomposing.append(entry)
            try:
                for function in _decompositions(op):
                    with self:
                        result = invoke(function, op, given)
                    if result is not NotImplemented:
                        return result
            finally:
                self._decomposing.pop()
        raise RefusalError(f"there is no rule for {op.name()}")


def _describe(value: Any) -> Any:
    return (value.dtype, value.shape) if isinstance(value, torch.Tensor) else value


def _decompositions(op: Op) -> Iterator[Callable[..., Any]]:
    if op.namespace == "prims":
        if hasattr(op, "impl_aten"):
            yield op.impl_aten
        return
    # A user's own operator may have a kernel for this device, or read what no trace can see.
    if op.namespace != "aten":
        return
    if op.has_kernel_for_dispatch_key(DispatchKey.CompositeImplicitAutograd):
        yield op.decompose
    if op in decomposition_table and op.name() not in _INEXACT_DECOMPOSITIONS:
        yield decomposition_table[op]
    if op.has_kernel_for_dispatch_key(DispatchKey.CompositeExplicitAutograd):
        yield functools.partial(op._op_dk, DispatchKey.CompositeExplicitAutograd)
