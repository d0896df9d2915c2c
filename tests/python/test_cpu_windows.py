"""The tuned convolutions and pools of `cpu`, and its 16-bit operators, against `reference`.

Small whole numbers make every sum exact, so results must be equal whatever the order of the terms.
"""

import ctypes
import mmap

import numpy as np
import pytest
from cpu_builds import check, whole
from graphs import normal, trace
from numpy.testing import assert_array_equal

import tenon
from tenon import ops

ACTIVATIONS = ["relu", "relu6", "leaky_relu", "hard_swish", "sigmoid", "silu", "tanh", "gelu"]
ACTIVATIONS += ["gelu_tanh"]
SAME = {"pads_begin": [1, 1], "pads_end": [1, 1]}

# The shapes of x and weight, and the windows. Each kind crosses the edges of its blocks.
CONVOLUTIONS = {
    "pointwise": ([2, 9, 13, 11], [83, 9, 1, 1], {}),
    "deep": ([1, 2100, 1, 7], [17, 2100, 1, 1], {}),
    "stem": ([2, 3, 19, 22], [40, 3, 7, 7], {"strides": [2, 2], "pads_begin": [3, 2]}),
    "dilated": ([1, 70, 8, 7], [32, 70, 3, 3], {"dilations": [2, 3], "pads_end": [2, 5]}),
    "grouped": ([1, 12, 6, 7], [57, 4, 2, 3], {"groups": 3, **SAME}),
    "volume": ([2, 5, 4, 5, 6], [7, 5, 2, 3, 2], {"strides": [2, 1, 2], "pads_begin": [1, 0, 1]}),
    "winograd": ([2, 33, 13, 11], [70, 33, 3, 3], SAME),
    "winograd_deep": ([1, 141, 12, 9], [16, 141, 3, 3], {"pads_begin": [0, 3]}),
    "tapwise": ([3, 135, 2, 3], [203, 135, 3, 3], SAME),
    "tapwise_strided": ([2, 130, 5, 1], [260, 65, 3, 3], {"groups": 2, "strides": [2, 2], **SAME}),
    "depthwise": ([2, 37, 9, 33], [37, 1, 3, 5], {"groups": 37, "strides": [1, 2], **SAME}),
    "signal": ([1, 5, 600], [5, 1, 3], {"groups": 5, "dilations": [2], "pads_begin": [6]}),
}
TRANSPOSED = {
    "doubling": ([2, 20, 5, 6], [20, 70, 2, 2], {"strides": [2, 2]}),
    "overlapping": ([1, 6, 5, 7], [6, 9, 4, 3], {"strides": [2, 2], "groups": 2, **SAME}),
    "winograd": ([2, 33, 13, 11], [33, 70, 3, 3], SAME),
    "winograd_cut": ([1, 141, 12, 13], [141, 16, 3, 3], {"pads_begin": [0, 3], "pads_end": [2, 0]}),
    "tapwise": ([3, 135, 2, 3], [135, 203, 3, 3], {"strides": [2, 1], **SAME}),
    "gaps": ([1, 3, 4, 3], [3, 1, 2, 2], {"strides": [3, 2], "dilations": [1, 2]}),
}


def addend_for(x, weight, windows):
    return whole(*ops.convolution(tenon.tensor(x), tenon.tensor(weight), **windows).shape)


def narrowed(dtype, function):
    """The function, computed in `dtype`. It is given a way to make constants."""

    def cast(value):
        return ops.cast(value, dtype=dtype)

    def wrapped(graph, *inputs):
        results = function(lambda array: cast(graph.constant(array)), *map(cast, inputs))
        return [ops.cast(result, dtype="f32") for result in results]

    return wrapped


@pytest.mark.parametrize("dtype", ["f32", "f16", "bf16"])
@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_a_convolution_is_exact_with_constant_and_variable_weights(builds, name, dtype):
    x_shape, weight_shape, windows = CONVOLUTIONS[name]
    x, weight = whole(*x_shape), whole(*weight_shape)

    def network(constant, x, variable, bias, addend):
        return [
            ops.fused_convolution(x, constant(weight), bias, addend, activation="relu", **windows),
            ops.convolution(x, variable, **windows),
        ]

    addend = addend_for(x, weight, windows)
    check(builds, narrowed(dtype, network), x, weight, whole(len(weight)), addend)


@pytest.mark.parametrize("dtype", ["f32", "f16"])
@pytest.mark.parametrize("name", TRANSPOSED)
def test_a_transposed_convolution_is_exact(builds, name, dtype):
    x_shape, weight_shape, windows = TRANSPOSED[name]
    weight, bias = whole(*weight_shape), whole(weight_shape[1] * windows.get("groups", 1))

    def network(constant, x, variable, bias):
        return [
            ops.convolution_transposed(x, constant(weight), bias, **windows),
            ops.convolution_transposed(x, variable, **windows),
        ]

    check(builds, narrowed(dtype, network), whole(*x_shape), weight, bias)


@pytest.mark.parametrize("name", ["pointwise", "deep", "winograd_deep", "depthwise"])
def test_an_activation_comes_once_after_the_whole_sum(builds, name):
    x_shape, weight_shape, windows = CONVOLUTIONS[name]
    x, weight = whole(*x_shape) / 16, whole(*weight_shape)

    def network(graph, *operands):
        return [ops.fused_convolution(*operands, activation=a, **windows) for a in ACTIVATIONS]

    addend = addend_for(x, weight, windows)
    check(builds, network, x, weight, whole(len(weight)), addend, tolerance=2e-6)


@pytest.mark.parametrize("rows", [1, 150])
def test_linear_adds_its_addend_before_it_activates(builds, rows):
    def network(graph, *operands):
        return [ops.linear(*operands, activation=name) for name in ACTIVATIONS]

    operands = whole(2, rows, 9) / 4, whole(9, 70), whole(70), whole(2, rows, 70)
    check(builds, network, *operands, tolerance=2e-6)


@pytest.mark.parametrize("special", [np.inf, -np.inf, np.nan])
def test_winograd_keeps_infinities_and_nan_where_the_windows_have_them(builds, special):
    x = whole(1, 32, 12, 12)
    x[0, 5, 4, 7] = special

    def network(graph, x, weight):
        return ops.convolution(x, weight, **SAME)

    check(builds, network, x, whole(16, 32, 3, 3))


def test_rounding_does_not_depend_on_the_threads(builds):
    def network(graph, x, weight):
        return [ops.convolution(x, weight, strides=[step, step], **SAME) for step in (1, 2)]

    check(builds, network, normal(1, 32, 22, 20), normal(80, 32, 3, 3) / 16, tolerance=1e-5)


@pytest.mark.parametrize("dtype", ["f32", "bf16"])
def test_pools_skip_their_padding(builds, dtype):
    x = whole(2, 21, 9, 40) - 4
    x[1, 20, 4, 17] = np.nan
    windows = {"kernel": [3, 2], "strides": [2, 3], "ceil_mode": True, **SAME}

    def network(constant, x):
        averages = [ops.average_pool(x, count_padding=flag, **windows) for flag in (False, True)]
        return [ops.max_pool(x, **windows), *averages]

    check(builds, narrowed(dtype, network), x)


@pytest.mark.parametrize(("dtype", "tolerance"), [("f16", 2**-10), ("bf16", 2**-7)])
def test_a_transformers_operators_are_native_in_16_bits(builds, dtype, tolerance):
    def network(constant, x, cache, bias):
        angles = x.graph.constant(whole(1, 9, 4) / 4)
        return [
            ops.linear(x, constant(whole(8, 40)), constant(whole(40)), activation="relu"),
            ops.matmul(x, ops.transpose(x, permutation=[0, 1, 3, 2])),
            ops.rotary(x, angles, angles),
            ops.attention(x, cache, cache, bias=bias, scale=0.25),
        ]

    operands = whole(2, 9, 3, 8), whole(2, 5, 3, 8), whole(9, 5)
    check(builds, narrowed(dtype, network), *operands, tolerance=tolerance)


def test_planning_a_pool_does_not_walk_a_symbols_whole_range():
    graph = tenon.Graph()
    x = graph.input("x", [1, 2, graph.symbol("length", 3, 2**40)])
    along = {"strides": [1], "dilations": [1], "pads_begin": [1], "pads_end": [1]}
    graph.output("y", ops.max_pool(x, kernel=[3], **along))
    signal = np.arange(1200, dtype=np.float32).reshape(1, 2, 600)
    [pooled] = graph.compile("cpu")(tenon.tensor(signal, device="cpu"))
    assert (pooled.numpy() == np.minimum(signal + 1, signal[..., -1:])).all()


def test_packed_16_bit_weights_take_half_the_memory():
    def bytes_held(dtype):
        def network(graph, x):
            y = ops.convolution(x, graph.constant(normal(64, 64, 3, 3).astype(dtype)), **SAME)
            return ops.linear(y, graph.constant(normal(16, 64).astype(dtype)))

        graph = trace(network, normal(1, 64, 16, 16).astype(dtype))
        return graph.compile("cpu").constant_bytes

    assert bytes_held(np.float32) == 2 * bytes_held(np.float16) == 4 * (64 * 64 * 9 + 16 * 64)


def fenced(array, device):
    """A tensor with its channels last, which ends where a read or a write would crash."""
    size = -(-array.nbytes // mmap.PAGESIZE) * mmap.PAGESIZE
    pages = np.frombuffer(mmap.mmap(-1, size + mmap.PAGESIZE), np.uint8)
    fence = ctypes.c_void_p(pages.ctypes.data + size)
    assert ctypes.CDLL(None).mprotect(fence, ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
    axis = min(1, array.ndim - 1)
    view = pages[size - array.nbytes : size].view(array.dtype)
    view = np.moveaxis(view.reshape(np.moveaxis(array, axis, -1).shape), -1, axis)
    view[...] = array
    return tenon.from_dlpack(view, device=device)


@pytest.mark.parametrize("name", CONVOLUTIONS)
def test_nothing_is_touched_past_an_operands_end(builds, name):
    x_shape, weight_shape, windows = CONVOLUTIONS[name]
    x, weight = whole(*x_shape), whole(*weight_shape)
    arrays = [x, weight, whole(len(weight)), addend_for(x, weight, windows)]
    expected = ops.fused_convolution(*map(tenon.tensor, arrays), **windows).numpy()
    for device, _ in builds:
        result = fenced(np.zeros_like(expected), device)
        ops.fused_convolution(*(fenced(array, device) for array in arrays), out=result, **windows)
        assert_array_equal(result.numpy(), expected)
