import numpy as np
import pytest
from numpy.testing import assert_allclose

import tenon
from tenon import ops

WEIGHT = np.arange(8, dtype=np.float32).reshape(4, 2) - 3


def layer_graph():
    graph = tenon.Graph()
    x = graph.input("x", [graph.symbol("rows", 1, 16), 4])
    graph.output("y", ops.relu(ops.mul(ops.matmul(x, graph.constant(WEIGHT)), 0.5)))
    return graph


def test_a_symbol_takes_its_value_from_the_input(device):
    layer = layer_graph().compile(device)
    for rows in (1, 16, 5):
        x = np.random.default_rng(rows).normal(size=[rows, 4]).astype(np.float32)
        [y] = layer(tenon.tensor(x, device=device))
        assert_allclose(y.numpy(), np.maximum(x @ WEIGHT / 2, 0), atol=1e-5)


def test_an_output_may_shrink_along_one_axis_as_it_grows_along_another(device):
    graph = tenon.Graph()
    count = graph.symbol("count", 1, 3)
    graph.output("y", ops.neg(graph.input("x", [count, count + 3, 4 - count])))
    x = np.arange(20, dtype=np.float32).reshape(2, 5, 2)
    [y] = graph.compile(device)(tenon.tensor(x, device=device))
    assert (y.numpy() == -x).all()


def test_dimensions_combine_and_can_be_given_by_name(device):
    graph = tenon.Graph()
    count = graph.symbol("count", 2, 9)
    length = (20 - (2 * count + 1) // 3).minimum(18)
    graph.output("range", ops.iota(length=length, dtype="i32", graph=graph))
    make_range = graph.compile(device)
    assert make_range(symbols={"count": 7})[0].numpy().tolist() == list(range(15))
    assert make_range(symbols={"count": 2})[0].shape == (18,)
    with pytest.raises(ValueError, match="no input shows the symbol 'count'"):
        make_range()


def test_state_is_changed_in_place(device):
    graph = tenon.Graph()
    total = graph.input("total", [2])
    graph.update_state(total, ops.add(total, graph.input("step", [2])))
    graph.output("before", ops.neg(total))
    accumulate = graph.compile(device)

    state, step = tenon.zeros([2], device=device), tenon.tensor([1, 2], "f32", device=device)
    results = [accumulate(state, step)[0] for _ in range(3)]
    assert [result.numpy().tolist() for result in results] == [[0, 0], [-1, -2], [-2, -4]]
    assert state.numpy().tolist() == [3, 6]


def test_an_input_may_declare_strides():
    graph = tenon.Graph()
    graph.output("y", ops.neg(graph.input("x", [2, 4], strides=[1, 2])))
    [y] = graph.compile("cpu")(tenon.from_dlpack(WEIGHT.T, device="cpu"))
    assert_allclose(y.numpy(), -WEIGHT.T)


def test_placements_are_visible():
    layer = layer_graph().compile(tenon.Device("reference", core_only=1))
    placements = {node.operator: node.placement for node in layer.placements}
    assert placements == {"matmul": "native", "mul": "native", "relu": "expanded"}


@pytest.mark.parametrize(
    ("array", "message"),
    [
        (np.ones([17, 4], np.float32), "rows"),
        (np.ones([2, 5], np.float32), r"'x' must be f32 \[2, 4\], and is f32 \[2, 5\]"),
        (np.ones([2, 4], np.int32), r"and is i32 \[2, 4\]"),
        (np.ones([4, 2], np.float32).T, r"with strides \[1, 2\]"),
        (np.ones([], np.float32), "too few dimensions"),
    ],
)
def test_an_input_of_another_type_is_refused(array, message):
    with pytest.raises(tenon.InvalidArgumentError, match=message):
        layer_graph().compile("cpu")(tenon.from_dlpack(array, device="cpu"))


def test_things_from_elsewhere_are_refused():
    graph, other = tenon.Graph(), tenon.Graph()
    x = graph.input("x", [2])
    with pytest.raises(ValueError, match="another graph"):
        ops.add(x, other.input("y", [2]))
    with pytest.raises(ValueError, match="another graph"):
        ops.reshape(x, shape=[other.symbol("n", 1, 2)])
    with pytest.raises(TypeError, match="its own inputs"):
        ops.add(x, tenon.zeros([2], device="cpu"))
    with pytest.raises(TypeError, match=r"inputs \['x'\]"):
        layer_graph().compile("cpu")()
