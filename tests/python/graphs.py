"""Building and running small graphs in a line or two."""

import numpy as np

import tenon

PASSES = ["fold", "simplify", "share", "composites", "epilogues", "subgraphs", "fuse", "layout"]


def only(*passes):
    """The value of `skip_passes` that runs no others."""
    return ",".join(name for name in PASSES if name not in passes)


def normal(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def trace(function, *arrays):
    """The graph of function(graph, *inputs), which gives a value or a list of them."""
    graph = tenon.Graph()
    inputs = [graph.input(f"x{i}", array.shape, array.dtype) for i, array in enumerate(arrays)]
    results = function(graph, *inputs)
    for index, result in enumerate(results if isinstance(results, list) else [results]):
        graph.output(f"y{index}", result)
    return graph


def launch(operator, *arrays):
    tensors = [tenon.tensor(array, device=operator.device) for array in arrays]
    return [result.numpy() for result in operator(*tensors)]


def names(operator):
    return [node.operator for node in operator.placements]
