"""Runs an FX graph as segments, each of which is one Tenon graph, with eager calls between them.

Most graphs are one segment. What Tenon lacks, and what involves the host, is an eager call.
"""

import itertools
import operator
import threading
from collections import OrderedDict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import torch
from torch._ops import OpOverload
from torch.fx import Node
from torch.fx.node import map_arg
from torch.utils._pytree import TreeSpec, tree_flatten, tree_unflatten

from tenon._logs import logger
from tenon.torch import _extension
from tenon.torch._storages import Storage, View, view_of
from tenon.torch._terms import RefusalError
from tenon.torch._trace import Trace, isolated, leaves

Values: TypeAlias = dict[Node, Any]

aten = torch.ops.aten

# A segment is compiled for the shapes of each call. Sentences of every usual length fit in this.
_KEPT_PLANS = 128
# A trace does not always lay a tensor out as the one did that chose a view for it.
_RESHAPES = (aten.view.default, aten._unsafe_view.default)
_SIZE_QUERIES = (aten.sym_size.int, aten.sym_numel.default)
# These depend on where a tensor really lies.
_BY_STRIDES = ("as_strided", "sym_stride", "sym_storage_offset", "set_", "resize_")


def _examples(node: Node) -> list[torch.Tensor]:
    return [each for each in leaves(node.meta.get("val")) if isinstance(each, torch.Tensor)]


def device_of(nodes: Sequence[Node]) -> torch.device | None:
    """The first Tenon device that the nodes' results are on."""
    devices = (tensor.device for node in nodes for tensor in _examples(node))
    return next((device for device in devices if device.type == "tenon"), None)


def _can_trace(node: Node, device: torch.device) -> bool:
    inputs = [tensor for each in node.all_input_nodes for tensor in _examples(each)]
    if not all(each.device == device or (each.is_cpu and each.dim() == 0) for each in inputs):
        return False
    if not isinstance(node.target, OpOverload):
        return node.target is operator.getitem or not (inputs or _examples(node))
    if node.target in _SIZE_QUERIES:
        return True
    # Attention has a few results of rank 0 on the host, which nothing reads.
    results = _examples(node)
    is_on_device = bool(results) and results[0].device == device
    return is_on_device and not node.target.__name__.startswith(_BY_STRIDES)


def _evaluate(node: Node, values: Values, trace: Trace | None = None) -> Any:
    args, kwargs = map_arg((node.args, node.kwargs), values.__getitem__)
    target: Any = aten.reshape.default if node.target in _RESHAPES else node.target
    if trace is None or not isinstance(target, OpOverload) or target in _SIZE_QUERIES:
        return target(*args, **kwargs)
    return trace.call(target, args, kwargs)


@dataclass
class EagerCall:
    node: Node

    @property
    def inputs(self) -> list[Node]:
        return self.node.all_input_nodes

    def run(self, values: Values) -> None:
        values[self.node] = _evaluate(self.node, values)


@dataclass(frozen=True)
class _Alias:
    """A result as a view of one of the program's inputs or outputs, counted in that order."""

    slot: int
    view: View | None  # None for that tensor itself

    def of(self, tensors: Sequence[torch.Tensor]) -> torch.Tensor:
        base = tensors[self.slot]
        if self.view is None:
            return base
        _, shape, strides, offset = self.view
        return base.as_strided(shape, strides, int(base.storage_offset()) + offset)


@dataclass(frozen=True)
class _Plan:
    program: _extension.Program
    results: list[Any]  # aliases, and numbers that follow from the shapes
    structure: TreeSpec


class SplitError(Exception):
    """A segment cannot be one graph, and these steps take its place."""

    def __init__(self, steps: list["Step"]) -> None:
        super().__init__()
        self.steps = steps


class Segment:
    def __init__(self, nodes: list[Node], device: torch.device) -> None:
        inside = set(nodes)
        used = dict.fromkeys(each for node in nodes for each in node.all_input_nodes)
        self.inputs = [node for node in used if node not in inside]
        self._outputs = [node for node in nodes if not inside.issuperset(node.users)]
        self._nodes = nodes
        self._device = device
        self._plans: OrderedDict[tuple[Any, ...], _Plan] = OrderedDict()
        self._lock = threading.Lock()

    def run(self, values: Values) -> None:
        """Raises SplitError before it has changed anything."""
        given = leaves([values[node] for node in self.inputs])
        tensors = [each for each in given if isinstance(each, torch.Tensor)]
        plan = self._find_plan(tuple(map(_signature, given)), values)
        tensors += plan.program.run(tensors)
        results = [each.of(tensors) if isinstance(each, _Alias) else each for each in plan.results]
        values.update(zip(self._outputs, tree_unflatten(results, plan.structure), strict=True))

    def _find_plan(self, signature: tuple[Any, ...], values: Values) -> _Plan:
        with self._lock:
            if signature not in self._plans:
                with isolated():
                    self._plans[signature] = self._plan(values)
                if len(self._plans) > _KEPT_PLANS:
                    self._plans.popitem(last=False)
            self._plans.move_to_end(signature)
            return self._plans[signature]

    def _plan(self, values: Values) -> _Plan:
        trace = Trace()
        slots: dict[Storage, int] = {}
        outputs: list[torch.Tensor] = []

        def add_input(value: Any) -> Any:
            if isinstance(value, list | tuple):
                return list(map(add_input, value))
            if not isinstance(value, torch.Tensor):
                return value
            meta = trace.storages.add_input(value, len(slots))
            slots[trace.storages.storage_of(meta)] = len(slots)
            return meta

        def to_result(value: Any) -> Any:
            if not isinstance(value, torch.Tensor) or not value.is_meta:
                return value
            storage = trace.storages.storage_of(value)
            if value.dtype != storage.view.dtype:
                raise RefusalError("it views a tensor as another dtype")
            if storage not in slots:
                slots[storage] = len(slots)
                outputs.append(storage.base)
            view = view_of(value)
            return _Alias(slots[storage], None if view == storage.view else view)

        try:
            metas = {node: add_input(values[node]) for node in self.inputs}
            self._trace_nodes(trace, metas)
            flat, structure = tree_flatten([metas[node] for node in self._outputs])
            results = list(map(to_result, flat))
            program = trace.compile("torch.compile", self._device.index, outputs)
        except RefusalError as refusal:
            # Which node is at fault shows only when it stands alone.
            middle = len(self._nodes) // 2
            raise self._split(middle, middle + (len(self._nodes) == 1), refusal) from None
        return _Plan(program, results, structure)

    def _trace_nodes(self, trace: Trace, metas: Values) -> None:
        for index, node in enumerate(self._nodes):
            try:
                metas[node] = _evaluate(node, metas, trace)
            except MemoryError:
                raise
            except Exception as error:
                # Eager mode then reports a fallback, or raises what PyTorch would.
                raise self._split(index, index + 1, error) from None

    def _split(self, start: int, end: int, reason: Exception) -> SplitError:
        """Into the nodes before `start`, eager calls, and the nodes from `end` on."""
        logger.info("torch.compile splits its graph at %s: %s", self._nodes[start].target, reason)
        steps: list[Step] = [EagerCall(node) for node in self._nodes[start:end]]
        if before := self._nodes[:start]:
            steps.insert(0, Segment(before, self._device))
        if after := self._nodes[end:]:
            steps.append(Segment(after, self._device))
        return SplitError(steps)


Step: TypeAlias = Segment | EagerCall


def _signature(value: Any) -> Any:
    if isinstance(value, torch.Tensor):
        return value.dtype, value.shape, value.stride(), value.is_cpu
    return type(value), value


def _is_independent(node: Node, ready: set[Node]) -> bool:
    """Whether it can run before all else, where it splits no segment."""
    return ready.issuperset(node.all_input_nodes) and not node.is_impure()


def partition(nodes: Sequence[Node], device: torch.device) -> Iterator[Step]:
    """Steps for the calls among a graph's nodes."""
    ready = {node for node in nodes if node.op in ("placeholder", "get_attr")}
    later = []
    for node in nodes:
        if node.op != "call_function":
            continue
        is_device_work = _can_trace(node, device) and device_of([node]) is not None
        if not is_device_work and _is_independent(node, ready):
            ready.add(node)
            yield EagerCall(node)
        else:
            later.append(node)
    for can_trace, run in itertools.groupby(later, lambda node: _can_trace(node, device)):
        group = list(run)
        yield from [Segment(group, device)] if can_trace else map(EagerCall, group)
