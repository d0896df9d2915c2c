"""Runs a formula with and without the compiler's passes."""

import numpy as np
from graphs import launch
from numpy.testing import assert_allclose

import tenon
from tenon import ops

# Of the largest result. A spelt-out 16-bit formula rounds at every node, and a composite once.
TOLERANCES = {"float64": 1e-12, "float32": 2e-6, "float16": 4e-3}


def with_element(array, index, value):
    changed = array.copy()
    changed[index] = value
    return changed


def reshape(x, *shape):
    return ops.reshape(x, shape=shape)


def transpose(x, *permutation):
    return ops.transpose(x, permutation=permutation)


def rewritten(formula, *arrays, symbolic=(), device="cpu"):
    """Checks that the passes keep the results. Gives the operators that are left, but for views.

    A dimension becomes a symbol if its size is in `symbolic`.
    """
    graph = tenon.Graph()
    symbols = {size: graph.symbol(f"n{size}", 1, 64) for size in symbolic}
    inputs = [
        graph.input(f"x{index}", [symbols.get(size, size) for size in array.shape], array.dtype)
        for index, array in enumerate(arrays)
    ]
    results = formula(*inputs)
    for index, result in enumerate(results if isinstance(results, tuple) else [results]):
        graph.output(f"y{index}", result)

    optimized = graph.compile(device, skip_passes="subgraphs,fuse")
    plain = graph.compile(device, skip_passes="all")
    for actual, expected in zip(launch(optimized, *arrays), launch(plain, *arrays), strict=True):
        largest = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
        tolerance = TOLERANCES[expected.dtype.name] * largest
        assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
        assert_allclose(actual, expected, rtol=0, atol=tolerance)
    return [node.operator for node in optimized.placements if node.placement != "runtime"]
