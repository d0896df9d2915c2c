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


def test_training_lowers_its_products_and_keeps_its_sensitive_operators():
    def step(_, x, weight):
        gradient = ops.batch_norm_training(x)[0]
        change = ops.convolution_backward_weight(x, gradient, kernel=[1])
        return list(ops.sgd_step(weight, weight, change, 0.1, 0.9, 0.0))

    chosen = dtypes(step, normal(2, 4, 8), normal(4, 4, 1), precision="O2").split()
    assert [entry for entry in chosen if not entry.startswith("cast")] == [
        "batch_norm_training:f32",
        "convolution_backward_weight:f16",
        "sgd_step:f32",
    ]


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


@pytest.mark.parametrize("level", ["O1", "O2"])
@pytest.mark.parametrize(("name", "shape"), [("scatter", [4096]), ("scatter_elements", [4096, 1])])
def test_a_scatter_that_adds_keeps_its_sums_in_f32(name, shape, level):
    def function(graph, x, rows):
        terms = ops.matmul(x, graph.constant(np.float32([[16], [16]])))
        zero = graph.constant(np.zeros([1, 1], np.float32))
        return ops.sqrt(getattr(ops, name)(zero, rows, terms, reduction="add"))

    arrays = np.full([4096, 2], 2, np.float32), np.zeros(shape, np.int64)
    operator = trace(function, *arrays).compile("cpu", precision=level)
    assert launch(operator, *arrays)[0].tolist() == [[512]]


def test_other_dtypes_are_left_alone():
    def function(graph, wide, whole):
        return [ops.matmul(wide, wide), ops.matmul(whole, whole)]

    graph = trace(function, np.eye(2), np.eye(2, dtype=np.int32))
    assert "cast" not in names(graph.compile("cpu", precision="O3"))


def same_as_f32(function, *arrays, **options):
    """The results at O2, which must be those of O0 but for the rounding of f16."""
    graph = trace(function, *arrays)
    found = launch(graph.compile("cpu", **{"precision": "O2"} | options), *arrays)
    for result, expected in zip(found, launch(graph.compile("cpu"), *arrays), strict=True):
        assert np.isfinite(expected).all()
        assert_allclose(result, expected, rtol=2**-8)


def row_sums(x):
    return ops.reduce_sum(x, axes=[-1], keep_dims=True)


@pytest.mark.parametrize(
    "function",
    [
        lambda g, x: ops.pow(x, 2.0),
        lambda g, x: ops.pow(x, 3.0),
        lambda g, x: ops.div(x, ops.sqrt(row_sums(ops.mul(x, x)))),
        lambda g, x: ops.div(ops.exp(ops.div(x, 20.0)), row_sums(ops.exp(ops.div(x, 20.0)))),
        lambda g, x: ops.maximum(x, 1e6),
        lambda g, x: ops.clamp(x, -1e7, -1e6),
    ],
)
def test_what_outgrows_f16_is_not_narrowed_by_its_next_reader(function):
    same_as_f32(function, np.float32([[300, 400]]))


def test_a_bound_that_limits_nothing_is_still_lowered():
    found = dtypes(lambda g, x: ops.clamp(x, 0.0, 1e30), X, precision="O2")
    assert found == "cast:f32 clamp:f16 cast:f16"


def filled(graph, number, *shape):
    return graph.constant(np.full(shape, number, np.float32))


@pytest.mark.parametrize(
    "function",
    [
        lambda g, x: ops.matmul(x, filled(g, 1e5, 2, 5000)),
        lambda g, x: ops.matmul(x, filled(g, 1e-9, 2, 5000)),
        lambda g, x: ops.add(ops.matmul(x, filled(g, 1, 2, 2)), g.constant(np.float32([0, -1e9]))),
        lambda g, x: ops.mul(ops.convolution(x, filled(g, 0.25, 1, 1, 2)), 2e5),
        lambda g, x: ops.mul(ops.convolution(x, filled(g, 0.25, 1, 1, 2)), 1e-9),
        lambda g, x: ops.add(ops.convolution(x, filled(g, 0.25, 1, 1, 2)), 1e6),
        lambda g, x: ops.gather(filled(g, -1e9, 5, 2), ops.cast(x, dtype="i32")),
    ],
)
def test_weights_that_f16_cannot_hold_stay_in_f32(function):
    same_as_f32(function, np.float32([[[3, 4]]]))


def test_a_list_names_an_operator_that_a_pass_has_rewritten():
    def function(graph, x):
        scores = ops.matmul(x, ops.transpose(x, permutation=[1, 0]))
        return [ops.matmul(ops.softmax(scores), x), ops.pow(x, 2.0)]

    graph = trace(function, X)
    kept = graph.compile("cpu", precision="O3", precision_keep="matmul,pow")
    assert "attention" in names(kept)
    for found, expected in zip(launch(kept, X), launch(graph.compile("cpu"), X), strict=True):
        assert_allclose(found, expected, rtol=1e-6, atol=1e-6)


def test_a_kept_addition_leaves_its_product_lowered():
    def function(graph, x):
        return ops.add(ops.matmul(x, graph.constant(normal(128, 8))), graph.constant(normal(8)))

    operator = trace(function, X).compile("cpu", precision="O2", precision_keep="add")
    assert operator.constant_bytes == 128 * 8 * 2 + 8 * 4
