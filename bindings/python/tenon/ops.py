"""Every operator that the runtime lists, as a function. docs/operators.md describes them.

Inputs go by position or name, and attributes by name. Given tensors, a function submits its work
and returns tensors; given a graph's values, it adds a node and returns values. Each also takes:

    out      the tensor or tensors to write, which may be an input
    stream   where to run; by default, the stream of the tensors' device
    device   where to run, for a call without tensors
    graph    the graph to add to, for a call without values
"""

import inspect as _inspect
from collections.abc import Callable as _Callable
from typing import Any as _Any

from tenon import _graph, _operator, _schemas

_PLACES = [
    _inspect.Parameter(name, _inspect.Parameter.KEYWORD_ONLY, default=None)
    for name in ("out", "stream", "device", "graph")
]


def _function_for(schema: _schemas.Schema) -> _Callable[..., _Any]:
    signature = _inspect.Signature([*schema.parameters(), *_PLACES])
    input_names = {entry["name"] for entry in schema.inputs}

    def function(
        *operands: _Any,
        out: _Any = None,
        stream: _Any = None,
        device: _Any = None,
        graph: _Any = None,
        **attributes: _Any,
    ) -> _Any:
        # Binding by the signature is slow, and the usual call has no need of it.
        is_usual = schema.fewest_inputs <= len(operands) <= len(input_names)
        if not (is_usual and input_names.isdisjoint(attributes)):
            try:
                bound = signature.bind(*operands, **attributes)
            except TypeError as error:
                raise TypeError(f"{schema.name}: {error}") from None
            bound.apply_defaults()
            operands = bound.args
            attributes = {name: attributes[name] for name in attributes.keys() - input_names}

        for operand in operands:
            if graph is None and isinstance(operand, _graph.Value):
                graph = operand.graph
        if graph is None:
            results = _operator.run_now(schema, operands, attributes, out, device, stream)
        elif out is None and stream is None and device is None:
            results = graph._add_node(schema, operands, attributes)
        else:
            raise TypeError(f"{schema.name}: a node of a graph takes no out, stream or device")
        return results[0] if len(results) == 1 else tuple(results)

    function.__name__ = function.__qualname__ = schema.name
    function.__doc__ = schema.description
    vars(function)["__signature__"] = signature
    return function


def __getattr__(name: str) -> _Any:
    if name == "__all__":
        return __dir__()
    if name.startswith("_") or name not in _schemas.texts():
        raise AttributeError(f"there is no operator named {name!r}")
    return globals().setdefault(name, _function_for(_schemas.Schema(_schemas.texts()[name])))


def __dir__() -> list[str]:
    return list(_schemas.texts())
