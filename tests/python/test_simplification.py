"""The passes fold, simplify and share, each alone."""

import numpy as np
import pytest
from graphs import launch, names, normal, only, trace
from numpy.testing import assert_allclose, assert_array_equal

import tenon
from tenon import ops


def rewritten(passes, function, *arrays, rtol=0.0):
    """The operators that the passes leave, once the results are seen to be the same."""
    graph = trace(function, *arrays)
    operator = graph.compile("cpu", skip_passes=only(*passes.split()))
    expected = launch(graph.compile("reference", skip_passes="all"), *arrays)
    for found, wanted in zip(launch(operator, *arrays), expected, strict=True):
        assert (found.dtype, found.shape) == (wanted.dtype, wanted.shape)
        assert_allclose(found, wanted, rtol=rtol, atol=rtol)
    return names(operator)


def test_arithmetic_on_constants_is_folded():
    def function(graph, x):
        table = ops.cast(ops.iota(length=6, graph=graph), dtype="f32")
        table = ops.transpose(ops.reshape(ops.mul(table, table), shape=[3, 2]), permutation=[1, 0])
        values, order = ops.sort(ops.neg(table))
        return [ops.add(x, values), order]

    assert rewritten("fold", function, normal(2, 3)) == ["add"]


@pytest.mark.parametrize("permutation", [[0, 1, 2], [2, 0, 1], [1, 2, 0]])
def test_a_weight_is_folded_in_any_order_of_storage(permutation):
    def function(graph, x):
        weight = ops.transpose(graph.constant(normal(20, 30, 40)), permutation=permutation)
        return ops.add(x, ops.mul(ops.neg(weight), graph.constant(normal(weight.shape[1], 1))))

    assert rewritten("fold", function, normal(1), rtol=1e-6) == ["add"]


def test_folding_does_not_write_out_what_broadcasting_repeats():
    def function(graph, x):
        ones = ops.broadcast(graph.constant(np.float32([1])), shape=[1000, 1000])
        grid = ops.add(graph.constant(normal(1000, 1)), graph.constant(normal(1000)))
        return ops.mul(ops.add(x, ops.exp(ones)), grid)

    operator = trace(function, normal(1)).compile("cpu", skip_passes=only("fold"))
    assert names(operator) == ["add", "add", "mul"]
    assert operator.constant_bytes == 4 + 2 * 4000


def test_a_folded_weight_is_shared_by_every_graph_that_derives_it():
    device = tenon.Device("sim")
    weight = tenon.Constant(normal(256, 256))

    def compile_for(rows):
        def function(graph, x):
            return ops.add(ops.mul(ops.neg(graph.constant(weight)), 3.0), x)

        return trace(function, normal(rows, 1, 1)).compile(device)

    first = compile_for(1)
    in_use = device.query("memory.in_use")
    second = compile_for(2)
    assert first.constant_bytes == second.constant_bytes == 256 * 256 * 4
    assert device.query("memory.in_use") == in_use


def test_a_long_chain_on_a_weight_is_folded_without_deep_recursion():
    def function(graph, x):
        weight = graph.constant(np.zeros(5000, np.float32))
        for _ in range(300):
            weight = ops.add(ops.maximum(weight, weight), 1.0)
        return ops.add(x, weight)

    assert rewritten("fold", function, normal(1)) == ["add"]


def test_a_bad_index_among_constants_is_still_reported_by_the_launch():
    def function(graph, x):
        return ops.add(x, ops.gather(graph.constant(normal(3)), graph.constant([0, 3])))

    operator = trace(function, normal(2)).compile(tenon.Device("cpu"))
    with pytest.raises(tenon.OutOfRangeError, match="gather"):
        launch(operator, normal(2))


SPECIAL = np.float32([[np.nan, np.inf, -np.inf], [70000, 2049, -2]])


def cast(x, *dtypes):
    for dtype in dtypes:
        x = ops.cast(x, dtype=dtype)
    return x


def swap(x):
    return ops.transpose(x, permutation=[1, 0])


@pytest.mark.parametrize(
    ("function", "left"),
    [
        (lambda g, x: ops.div(ops.sub(ops.mul(1.0, ops.add(x, -0.0)), 0.0), 1.0), []),
        (lambda g, x: ops.add(cast(x, "i32"), 0), ["cast"]),
        (lambda g, x: ops.mul(x, 0.0), ["mul"]),
        (lambda g, x: ops.sub(0.0, x), ["sub"]),
        (lambda g, x: ops.sub(x, g.constant(np.zeros([4, 1, 3], np.float32))), ["broadcast"]),
        (lambda g, x: ops.pow(x, 2.0), ["mul"]),
        (lambda g, x: ops.div(1.0, ops.sqrt(x)), ["rsqrt"]),
        (lambda g, x: ops.copy(swap(swap(x))), []),
        (lambda g, x: ops.reshape(ops.reshape(x, shape=[6]), shape=[3, 2]), ["reshape"]),
        (lambda g, x: ops.slice(x, axis=1), []),
        (lambda g, x: ops.slice(x, start=-1, end=-9, step=-1), ["slice"]),
        (lambda g, x: ops.concat(ops.slice(x, end=0), x), []),
        (lambda g, x: ops.gather(x, -1, axis=1, negative_indices=True), ["slice", "reshape"]),
        (lambda g, x: ops.select(g.constant([False]), ops.neg(x), x), []),
        (lambda g, x: ops.neg(ops.broadcast(x, shape=[5, 2, 3])), ["neg", "broadcast"]),
        (lambda g, x: cast(x, "f64", "f32"), []),
        (lambda g, x: cast(x, "f16", "f32"), ["cast", "cast"]),
        (lambda g, x: cast(x, "f16", "bf16", "f32"), ["cast", "cast", "cast"]),
        (lambda g, x: cast(x, "i8", "u16", "i32"), ["cast", "cast", "cast"]),
        (lambda g, x: cast(x, "bool", "i64", "f32"), ["cast", "cast"]),
    ],
)
def test_identities_keep_nan_broadcasts_and_narrowing(function, left):
    assert rewritten("simplify", function, SPECIAL, rtol=1e-6) == left


@pytest.mark.parametrize("zeros", [[0.0, 0.0], [-0.0, 0.0]])
def test_adding_zero_still_clears_the_sign_of_zero(zeros):
    x = np.float32([-1, -0.0])
    graph = trace(lambda g, x: ops.div(1.0, ops.add(x, g.constant(np.float32(zeros)))), x)
    assert_array_equal(launch(graph.compile("cpu"), x)[0], [-1, np.inf])


def batch_norm(graph, x, variance=0.5):
    mean, weight, bias = (graph.constant(normal(x.shape[1], seed=seed)) for seed in (1, 2, 3))
    variances = graph.constant(np.full(x.shape[1], variance, np.float32))
    return ops.batch_norm(x, mean, variances, weight, bias, epsilon=0.25)


@pytest.mark.parametrize("name", ["convolution", "convolution_transposed"])
def test_batch_norm_scales_and_shifts_fold_into_a_convolution(name):
    def function(graph, x):
        y = batch_norm(graph, getattr(ops, name)(x, graph.constant(normal(4, 4, 3, 3))))
        return ops.sub(ops.mul(graph.constant(normal(4, 1, 1)), ops.div(y, 3.0)), 2.0)

    assert rewritten("fold simplify", function, normal(2, 4, 6, 6), rtol=2e-5) == [name]


def test_what_cannot_fold_into_a_convolution_stays():
    def function(graph, x):
        def convolve(seed):
            return ops.convolution(x, graph.constant(normal(4, 4, 3, 3, seed=seed)))

        shared = convolve(1)
        return [
            shared,
            batch_norm(graph, shared),
            ops.mul(convolve(2), graph.constant(normal(4))),  # by column, not by channel
            batch_norm(graph, convolve(3), variance=-0.25),  # an infinite scale
        ]

    left = rewritten("fold simplify", function, normal(2, 4, 6, 6), rtol=2e-5)
    assert [name for name in left if name != "convolution"] == ["batch_norm", "mul", "batch_norm"]


def test_zeros_join_the_padding_of_a_convolution_and_not_of_a_pool():
    def function(graph, x):
        def padded(value=None):
            return ops.pad(x, value, pads_begin=[0, 0, 1], pads_end=[0, 0, 1])

        ones = graph.constant(np.ones([1, 1, 3], np.float32))
        return [
            ops.convolution(padded(), ones, pads_end=[1]),
            ops.convolution(padded(7.0), ones),
            ops.average_pool(padded(), kernel=[3]),
        ]

    x = np.float32([[[3, 3, 3]]])
    left = rewritten("simplify", function, x, rtol=1e-6)
    assert left == ["convolution", "pad", "convolution", "pad", "average_pool"]
    assert_allclose(launch(trace(function, x).compile("cpu"), x)[2], [[[2, 3, 2]]], rtol=1e-6)


def test_padding_past_the_limit_of_a_window_stays_a_node():
    def function(graph, x):
        padded = ops.pad(x, pads_begin=[0, 0, 0], pads_end=[0, 0, 2**20 + 1])
        return ops.convolution(padded, graph.constant(normal(1, 1, 2)), strides=[2**19])

    assert rewritten("simplify", function, normal(1, 1, 3), rtol=1e-6) == ["pad", "convolution"]


def test_only_equal_nodes_are_shared_and_every_output_is_written():
    def function(graph, x, y):
        return [
            ops.neg(ops.add(ops.mul(x, 2.0), y)),
            ops.neg(ops.add(y, ops.mul(x, 2.0))),
            ops.mul(x, 3.0),
            ops.sub(x, y),
            ops.sub(y, x),
            ops.reduce_max(x, axes=[0]),
            ops.reduce_max(x, axes=[1]),
        ]

    left = rewritten("share", function, normal(3, 3), normal(3, 3, seed=1), rtol=1e-6)
    assert left == ["mul", "add", "neg", "mul", "sub", "sub", "reduce_max", "reduce_max"]


def test_state_is_read_before_it_is_replaced_even_through_a_copy():
    graph = tenon.Graph()
    state = graph.input("state", [2])
    graph.output("old", ops.copy(state))
    graph.update_state(state, ops.add(state, 1.0))
    total = tenon.tensor(np.float32([1, 2]), device="cpu")
    [old] = graph.compile("cpu")(total)
    assert_array_equal(old.numpy(), [1, 2])
    assert_array_equal(total.numpy(), [2, 3])


def test_stages_draw_the_graph_and_keep_names_as_text():
    graph = tenon.Graph()
    x = graph.input('a"]; evil [label="\\', [2])
    graph.output("y", ops.neg(ops.mul(x, 1.0)))
    stages = graph.compile("cpu", explain=True).stages
    assert [(stage.name, stage.nodes) for stage in stages[:3]] == [
        ("given", 2),
        ("fold", 2),
        ("simplify", 1),
    ]
    assert r'label="a\"]; evil [label=\"\\"];' in stages[0].graphviz
    assert graph.compile("cpu").stages == []


def test_a_profile_counts_each_step_only_when_asked(device):
    graph = trace(lambda g, x: ops.cumsum(ops.matmul(x, x)), normal(64, 64))
    for profile in (False, True):
        operator = graph.compile(device, profile=profile, skip_passes="subgraphs")
        launch(operator, normal(64, 64))
        assert [step.nanoseconds > 0 for step in operator.steps] == [profile] * 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"skip_passes": "fold, fusion"}, '"fusion", which is none of fold, simplify'),
        ({"precision": "O4"}, '"O4", which is none of O0, O1, O2, O3'),
        ({"precision_dtype": "f8"}, "none of f16, bf16"),
        ({"precision": "O1", "precision_keep": "Softmax"}, "no operator and no node: Softmax"),
        ({"precision_lower": "neg"}, "O0 lowers nothing"),
        ({"precision": "O1", "precision_keep": "neg", "precision_lower": "neg"}, "in both"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(tenon.InvalidArgumentError, match=message):
        trace(lambda g, x: ops.neg(x), normal(2)).compile("cpu", **options)


def test_exhausted_memory_does_not_wait_for_a_folded_constant():
    device = tenon.Device("cpu")
    graph = tenon.Graph()
    folded = ops.neg(graph.constant(np.ones(1 << 16, np.float32)))
    graph.output("y", ops.add(graph.input("x", [1 << 16]), folded))
    compiled = graph.compile(device)
    with pytest.raises(tenon.OutOfMemoryError):
        tenon.empty([1 << 50], device=device)
    assert compiled(tenon.zeros([1 << 16], device=device))[0].numpy().max() == -1
