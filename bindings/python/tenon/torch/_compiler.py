"""The backend of torch.compile, which hands whole forward and backward graphs to Tenon."""

import operator
import warnings
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch._dynamo.backends.common import aot_autograd
from torch._functorch.partitioners import min_cut_rematerialization_partition
from torch.fx import GraphModule, Node
from torch.fx.node import map_arg
from torch.utils.checkpoint import CheckpointPolicy

from tenon.torch._fallback import FallbackWarning
from tenon.torch._segments import EagerCall, SplitError, Step, Values, device_of, partition
from tenon.torch._trace import leaves

aten = torch.ops.aten


class _Runner:
    def __init__(self, module: GraphModule) -> None:
        self._boxed_call = True  # The arguments come as a list, which it empties.
        nodes = list(module.graph.nodes)
        self._module = module
        self._placeholders = [node for node in nodes if node.op == "placeholder"]
        self._attributes = [node for node in nodes if node.op == "get_attr"]
        self._output = nodes[-1]
        if device := device_of(nodes):
            self._schedule(list(partition(nodes, device)))
        else:
            message = (
                "torch.compile got a graph with no tensor on tenon, which PyTorch runs as it is"
            )
            warnings.warn(message, FallbackWarning, stacklevel=1)
            self._schedule([EagerCall(node) for node in nodes if node.op == "call_function"])

    def __call__(self, arguments: list[Any]) -> Any:
        values: Values = dict(zip(self._placeholders, arguments, strict=True))
        arguments.clear()
        for node in self._attributes:
            values[node] = operator.attrgetter(str(node.target))(self._module)
        steps, last_uses = self._plan
        position = 0
        while position < len(steps):
            try:
                steps[position].run(values)
            except SplitError as split:
                self._schedule([*steps[:position], *split.steps, *steps[position + 1 :]])
                steps, last_uses = self._plan
                continue
            for node in last_uses[position]:
                del values[node]
            position += 1
        return map_arg(self._output.args[0], values.__getitem__)

    def _schedule(self, steps: list[Step]) -> None:
        needed = set(self._output.all_input_nodes)
        last_uses = []
        for step in reversed(steps):
            last_uses.append([node for node in step.inputs if node not in needed])
            needed.update(step.inputs)
        self._plan = steps, last_uses[::-1]


def _is_plain_image(node: Any) -> bool:
    example = node.meta.get("val") if isinstance(node, Node) else None
    return (
        isinstance(example, torch.Tensor)
        and example.device.type == "tenon"
        and example.dim() == 4
        and torch._prims_common.is_contiguous_or_false(example)
    )


def _reordered(node: Node, before: Node, order: torch.memory_format) -> Node:
    with node.graph.inserting_before(before):
        reordered = node.graph.call_function(
            aten.contiguous.default, (node,), {"memory_format": order}
        )
    reordered.meta["val"] = node.meta["val"]
    return reordered


def _has(module: GraphModule, target: Any) -> bool:
    return any(node.target is target for node in module.graph.nodes)


def _compile_forward(module: GraphModule, _examples: Sequence[Any]) -> _Runner:
    """Images that only the backward graph sees are saved with their channels last.

    Convolutions want them so, and would otherwise reorder each on its way out and back in.
    """
    context = torch._guards.TracingContext.try_get()
    if context and context.fw_metadata and _has(module, aten.convolution.default):
        output = module.graph.output_node()
        results = leaves(output.args[0])
        for index in range(context.fw_metadata.num_forward, len(results)):
            node = results[index]
            is_computed = _is_plain_image(node) and node.op == "call_function"
            if is_computed and not getattr(node.target, "is_view", False):
                results[index] = _reordered(node, output, torch.channels_last)
        output.args = (tuple(results),)
    return _Runner(module)


def _compile_backward(module: GraphModule, _examples: Sequence[Any]) -> _Runner:
    """Its nodes still see those images as they were traced. Within a Tenon graph that is free."""
    nodes = list(module.graph.nodes)
    first_call = next(node for node in nodes if node.op != "placeholder")
    for node in nodes:
        if node.op == "placeholder" and _is_plain_image(node):
            users = list(node.users)
            reordered = _reordered(node, first_call, torch.contiguous_format)
            for user in users:
                user.replace_input_with(node, reordered)
    return _Runner(module)


def _partition(joint: GraphModule, inputs: Sequence[Any], **options: Any) -> Any:
    """Random results are saved even under a checkpoint: PyTorch replays only its own generators."""
    for node in joint.graph.nodes:
        if torch.Tag.nondeterministic_seeded in getattr(node.target, "tags", ()):
            parts = [user for user in node.users if user.target is operator.getitem]
            for saved in (node, *parts):
                if "recompute" in saved.meta:
                    saved.meta["recompute"] = CheckpointPolicy.MUST_SAVE
    return min_cut_rematerialization_partition(joint, inputs, **options)


def backend(
    module: GraphModule,
    examples: Sequence[Any],
    *,
    mode: str | None = None,
    options: dict[str, Any] | None = None,
) -> Callable[..., Any]:
    """A `mode` only tunes Inductor's search for speed, so a script may keep its own."""
    if options:
        raise ValueError(f"the backend tenon has no options, and was given {', '.join(options)}")
    compiler = aot_autograd(
        fw_compiler=_compile_forward,
        bw_compiler=_compile_backward,
        inference_compiler=lambda module, _examples: _Runner(module),
        partition_fn=_partition,
        keep_inference_input_mutations=True,
    )
    compiled: Callable[..., Any] = compiler(module, list(examples))
    return compiled
