"""The tuned training operators of `cpu` against `reference`, in each build and on several threads.

The shapes cross the edges of each plan's blocks, and are large enough for threads to share.
"""

import numpy as np
import pytest
from cpu_builds import check, whole
from graphs import normal

import tenon
from tenon import ops

SAME = {"pads_begin": [1, 1], "pads_end": [1, 1]}

# The shapes of x and weight, and the windows.
CONVOLUTIONS = {
    "blocks": ([2, 77, 9, 11], [83, 77, 3, 3], SAME),
    "shares": ([5, 3, 41, 37], [21, 3, 7, 7], {"strides": [2, 1], "pads_begin": [3, 2]}),
    "narrow": ([3, 37, 23, 29], [9, 37, 3, 3], SAME),
    "small_images": ([70, 20, 2, 3], [40, 20, 3, 3], SAME),
    "pointwise": ([2, 150, 13, 11], [50, 150, 1, 1], {"strides": [2, 2]}),
    "many_taps": ([1, 11, 20, 19], [5, 11, 13, 12], {"dilations": [1, 2], "pads_end": [0, 9]}),
    "grouped": ([1, 12, 6, 7], [210, 4, 2, 3], {"groups": 3, **SAME}),
    "depthwise": ([4, 85, 19, 33], [85, 1, 3, 5], {"groups": 85, "strides": [1, 2], **SAME}),
    "signal": ([1, 5, 1300], [6, 5, 3], {"pads_begin": [6]}),
    "volume": ([2, 5, 9, 5, 6], [7, 5, 2, 3, 2], {"strides": [1, 1, 2], "pads_begin": [1, 0, 1]}),
}


def channels_last(x):
    """The same values, as a view of a tensor whose second dimension is its last."""
    rank = len(x.shape)
    stored = ops.neg(ops.transpose(x, permutation=[0, *range(2, rank), 1]))
    return ops.transpose(ops.neg(stored), permutation=[0, rank - 1, *range(1, rank - 1)])


def shape_after(name, *shapes, **attributes):
    graph = tenon.Graph()
    inputs = [graph.input(f"x{index}", shape) for index, shape in enumerate(shapes)]
    return getattr(ops, name)(*inputs, **attributes).shape


@pytest.mark.parametrize("name", CONVOLUTIONS)
@pytest.mark.parametrize(("draw", "tolerance"), [(whole, 0), (normal, 1e-3)])
def test_the_gradient_of_a_weight(builds, name, draw, tolerance):
    x, weight, windows = CONVOLUTIONS[name]

    def gradient_of(_, *inputs):
        return ops.convolution_backward_weight(*inputs, kernel=weight[2:], **windows)

    gradient = draw(*shape_after("convolution", x, weight, **windows))
    check(builds, gradient_of, draw(*x), gradient, tolerance=tolerance)


@pytest.mark.parametrize(
    ("shape", "windows"),
    [
        ([3, 83, 19, 22], {"kernel": [3, 3], "strides": [2, 2], **SAME}),
        ([2, 5, 700], {"kernel": [3], "dilations": [2], "pads_begin": [6]}),
        ([2, 19, 5, 6, 7], {"kernel": [2, 3, 2], "strides": [2, 1, 2], "ceil_mode": True}),
    ],
)
def test_the_maxima_of_a_pool(builds, shape, windows):
    def maxima(_, x, gradient):
        return [ops.max_pool_indices(x, **windows), ops.max_pool_backward(x, gradient, **windows)]

    x = whole(*shape)
    x.flat[::13] = np.nan
    x.flat[::7] = -np.inf
    check(builds, maxima, x, whole(*shape_after("max_pool", shape, **windows)))


@pytest.mark.parametrize("shape", [[9, 21, 47, 43], [70, 300, 2, 3], [700, 37], [3, 1, 9001]])
@pytest.mark.parametrize("layout", [lambda x: x, channels_last], ids=["first", "last"])
def test_batch_norm_and_a_bias(builds, shape, layout):
    def both_ways(_, x, gradient, weight):
        x, gradient = layout(x), layout(gradient)
        result, mean, variance = ops.batch_norm_training(x, weight, weight)
        gradients = ops.batch_norm_backward(x, gradient, weight, weight, weight)
        bias = ops.reduce_sum(gradient, axes=[0, *range(2, len(shape))])
        return [result, mean, variance, *gradients, bias]

    arrays = normal(*shape) + 3, normal(*shape, seed=1), normal(shape[1])
    check(builds, both_ways, *arrays, tolerance=1e-4)


def test_the_gradients_of_rows_and_activations(builds):
    def gradients(_, x, gradient, weight):
        return [
            *ops.layer_norm_backward(x, gradient, weight),
            *ops.rms_norm_backward(x, gradient),
            ops.softmax_backward(x, gradient),
            ops.log_softmax_backward(x, gradient),
            ops.relu_backward(x, gradient),
            ops.silu_backward(x, gradient),
            ops.gelu_backward(x, gradient),
            ops.gelu_backward(x, gradient, approximation="tanh"),
        ]

    arrays = normal(5, 67, 131), normal(5, 67, 131, seed=1), normal(131)
    check(builds, gradients, *arrays, tolerance=1e-4)


def test_the_gradient_of_an_embedding(builds):
    def table(_, gradient, indices):
        return ops.embedding_backward(gradient, indices, rows=900, padding_index=4)

    indices = np.random.default_rng(0).integers(0, 30, (7, 90)) ** 2
    check(builds, table, normal(7, 90, 131), indices, tolerance=1e-5)


def test_optimiser_steps(builds):
    def steps(_, parameter, first, second, gradient):
        return [
            *ops.sgd_step(parameter, first, gradient, 0.1, 0.9, 0.01, nesterov=True),
            *ops.adamw_step(parameter, first, second, gradient, 0.1, 0.1, 0.001, 0.01, 5),
            *ops.unscale(gradient, 0.3, False),
        ]

    parameter, first, second, gradient = (normal(301, 233, seed=seed) for seed in range(4))
    check(builds, steps, parameter, first, second**2, gradient, tolerance=1e-5)


@pytest.mark.parametrize("offset", [0, 2**32 - 1001, 2**64 - 1001])
def test_random_numbers(builds, offset):
    def numbers(_, x, state):
        drawn = [ops.random(state, shape=x.shape, dtype=dtype) for dtype in ("u32", "f32")]
        return [*drawn, *ops.dropout(x, state, probability=0.75)]

    check(
        builds,
        numbers,
        whole(301, 233),
        np.array([0x299F31D0_A4093822, offset], np.uint64).view(np.int64),
    )
