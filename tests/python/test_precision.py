import re

import numpy as np
import pytest
from graphs import launch, names, normal, only, trace
from numpy.testing import assert_allclose

from tenon import ops

X = normal(4, 128)


def block(graph, x):
    first, second = (graph.constant(normal(128, 128, seed=seed) / 12) for seed in (1, 2))
    hidden = ops.reshape(ops.relu(ops.matmul(x, first)), shape=[2, 2, 128])
    return ops.layer_norm(ops.tanh(ops.matmul(hidden, second)))


def dtypes(function, *arrays, **options):
    """Each operator with the dtype of its first input, as the precision pass leaves them."""
    graph = trace(function, *arrays)
    drawing = graph.compile("cpu", skip_passes=only("fold"), explain=True, **options)
    [text] = [stage.graphviz for stage in drawing.stages if stage.name == "place"]
    nodes = re.findall(r'shape=box, label="(\w+).*\n.*label="(\w+)', text)
    return " ".join(f"{name}:{dtype}" for name, dtype in nodes)


@pytest.mark.parametrize(
    ("options", "tail"),
    [
        ({"precision": "O1"}, "cast:f16 tanh:f32 layer_norm:f32"),
        ({"precision": "O2"}, "tanh:f16 cast:f16 layer_norm:f32"),
        ({"precision": "O3"}, "tanh:f16 layer_norm:f16 cast:f16"),
        ({"precision": "O1", "precision_lower": "tanh"}, "tanh:f16 cast:f16 layer_norm:f32"),
        (
            {"precision": "O3", "precision_keep": "tanh"},
            "cast:f16 tanh:f32 cast:f32 layer_norm:f16 cast:f16",
        ),
    ],
)
def test_casts_stand_only_where_the_precision_changes(options, tail):
    head = "cast:f32 matmul:f16 relu:f16 reshape:f16 matmul:f16"
    assert dtypes(block, X, **options) == f"{head} {tail}"


def test_a_value_is_cast_once_for_all_its_users():
    def function(graph, x):
        return [ops.matmul(x, graph.constant(normal(128, n))) for n in (2, 3)]

    assert dtypes(function, X, precision="O1").count("cast:f32") == 1


@pytest.mark.parametrize(("dtype", "epsilon"), [("f16", 2**-11), ("bf16", 2**-8)])
@pytest.mark.parametrize("level", ["O1", "O2", "O3"])
def test_results_stay_f32_and_close_while_weights_halve(device, level, dtype, epsilon):
    graph = trace(block, X)
    exact = graph.compile(device, skip_passes="subgraphs")
    mixed = graph.compile(device, skip_passes="subgraphs", precision=level, precision_dtype=dtype)
    [expected], [found] = launch(exact, X), launch(mixed, X)
    assert found.dtype == np.float32
    assert epsilon / 16 < np.abs(found - expected).max() / np.abs(expected).max() < epsilon * 8
    assert mixed.constant_bytes * 2 == exact.constant_bytes


def test_tied_weights_stay_tied():
    def function(graph, ids):
        table = graph.constant(normal(300, 64))
        return ops.matmul(ops.gather(table, ids), ops.transpose(table, permutation=[1, 0]))

    graph = trace(function, np.int64([1, 2]))
    operator = graph.compile("opencl", precision="O2")
    assert operator.constant_bytes == 300 * 64 * 2


@pytest.mark.parametrize("dtype", ["f16", "bf16"])
def test_positions_and_their_angles_stay_in_f32(dtype):
    def function(graph, positions):
        column = ops.reshape(ops.cast(positions, dtype="f32"), shape=[2, 1])
        return ops.cos(ops.mul(ops.matmul(column, graph.constant(np.float32([[1, 0.1]]))), 0.5))

    positions = np.int64([257, 4097])
    operator = trace(function, positions).compile("cpu", precision="O3", precision_dtype=dtype)
    expected = np.cos(np.outer(positions, [0.5, 0.05]))
    assert_allclose(launch(operator, positions)[0], expected, atol=1e-4)


def test_an_image_of_integers_is_still_lowered():
    def function(graph, image):
        pixels = ops.div(ops.cast(image, dtype="f32"), 255.0)
        return ops.tanh(ops.convolution(pixels, graph.constant(normal(2, 3, 1))))

    found = dtypes(function, np.zeros([1, 3, 4], np.uint8), precision="O2")
    assert found == "cast:u8 div:f32 cast:f32 convolution:f16 tanh:f16 cast:f16"


@pytest.mark.parametrize("dtype", ["f16", "bf16"])
@pytest.mark.parametrize("is_spelt_out", [False, True])
def test_a_mask_of_the_lowest_float_gives_no_nan(dtype, is_spelt_out):
    def function(graph, x, keep):
        bias = ops.mul(ops.sub(1.0, ops.cast(keep, dtype="f32")), float(np.finfo("f4").min))
        if is_spelt_out:
            return ops.softmax(ops.add(ops.reshape(x, shape=[2, 2]), bias))
        return ops.attention(x, x, x, bias=bias, scale=1.0, hidden_row="nan")

    x, keep = normal(1, 2, 1, 2), np.array([[True, False], [False, False]])
    graph = trace(function, x, keep)
    [found] = launch(graph.compile("cpu", precision="O3", precision_dtype=dtype), x, keep)
    [expected] = launch(graph.compile("cpu"), x, keep)
    assert np.isfinite(found).all()
    assert_allclose(found.ravel()[:2], expected.ravel()[:2], rtol=2**-7)


def test_an_epsilon_is_not_rounded_to_zero():
    def function(graph, x):
        return ops.div(x, ops.add(ops.abs(x), 1e-12))

    zeros = np.zeros(3, np.float32)
    operator = trace(function, zeros).compile("cpu", precision="O3")
    assert launch(operator, zeros)[0].tolist() == [0, 0, 0]


def test_other_dtypes_are_left_alone():
    def function(graph, wide, whole):
        return [ops.matmul(wide, wide), ops.matmul(whole, whole)]

    graph = trace(function, np.eye(2), np.eye(2, dtype=np.int32))
    assert "cast" not in names(graph.compile("cpu", precision="O3"))
