"""Whole subgraphs for sim's graph compiler, and runs of nodes on the host."""

import gc
import random

import numpy as np
import pytest
from graphs import launch, normal, only, trace
from numpy.testing import assert_allclose, assert_array_equal

import tenon
from tenon import ops

PROFILES = ["generic", "ascend", "cambricon", "kunlun"]
ALONE = only("subgraphs")
X = normal(4, 8)
FIRST, SECOND = normal(8, 8, seed=1) / 3, normal(8, 8, seed=2) / 3


@pytest.fixture
def chip(tmp_path):
    """Opens sim with these lines for its profile."""

    def open_chip(*lines, **options):
        path = tmp_path / "chip.toml"
        path.write_text("\n".join(["format = 1", *lines]))
        return tenon.Device("sim", profile=str(path), **options)

    return open_chip


@pytest.fixture
def bare_chip(chip):
    """It has its library and nothing else, so that sin, exp and the like fall back."""
    return chip("portable_kernels = false", subgraphs=0, fallback=True)


def outline(operator):
    return [(step.placement, step.members or step.operator) for step in operator.steps]


def checked(function, device, *arrays, skip_passes=ALONE):
    """The compiled graph, once it has given what reference gives."""
    graph = trace(function, *arrays)
    operator = graph.compile(device, skip_passes=skip_passes)
    expected = launch(graph.compile("reference", skip_passes="all"), *arrays)
    for found, wanted in zip(launch(operator, *arrays), expected, strict=True):
        assert_allclose(found, wanted, rtol=0, atol=1e-5 * max(1, np.abs(wanted).max()))
    assert device.query("sim.breaches") == 0
    return operator


def two_layers(graph, x, first=FIRST, second=SECOND):
    hidden = ops.relu(ops.matmul(x, graph.constant(first)))
    return ops.matmul(hidden, graph.constant(second))


def transposed(x):
    return ops.transpose(x, permutation=[1, 0])


def test_layers_are_one_launch():
    device = tenon.Device("sim")
    operator = checked(two_layers, device, X)
    assert outline(operator) == [("subgraph", "matmul relu matmul")]
    assert device.query("sim.launches") == 1


@pytest.mark.parametrize(
    ("options", "skipped", "placement"),
    [
        ({"subgraphs": 0}, ALONE, "native"),
        ({}, "all", "native"),
        ({"kernels": "portable"}, ALONE, "portable"),
    ],
)
def test_subgraphs_can_be_switched_off(options, skipped, placement):
    operator = checked(two_layers, tenon.Device("sim", **options), X, skip_passes=skipped)
    assert [step.placement for step in operator.steps] == [placement] * 3


@pytest.mark.parametrize("profile", PROFILES)
def test_views_between_nodes_are_inside(profile):
    def build(graph, x):
        y = ops.matmul(transposed(x), x)
        backwards = ops.slice(y, axis=1, start=-2, end=-100, step=-3)
        row = ops.broadcast(ops.slice(y, start=-1), shape=[3, 8])
        joined = ops.concat(transposed(backwards), row, axis=0)
        weight = transposed(ops.slice(graph.constant(FIRST), axis=1, start=2))
        return ops.matmul(ops.reshape(transposed(joined), shape=[-1, 6]), weight)

    operator = checked(build, tenon.Device("sim", profile=profile), X)
    [members] = [step.members for step in operator.steps if step.placement == "subgraph"]
    inside = "matmul slice slice broadcast transpose concat transpose reshape matmul"
    assert members == inside


def test_a_view_that_is_also_needed_outside_is_not_stored():
    def build(graph, x):
        wide = ops.broadcast(ops.softmax(x), shape=[50, 4, 8])
        return [ops.matmul(wide, graph.constant(FIRST)), ops.exp(wide)]

    operator = checked(build, tenon.Device("sim"), X)
    assert outline(operator) == [("subgraph", "softmax broadcast matmul"), ("portable", "exp")]
    stages = trace(build, X).compile("sim", skip_passes=ALONE, explain=True).stages
    assert stages[-1].nodes == 3


def test_light_nodes_at_the_edges_are_left_to_fusion():
    def build(graph, x):
        return ops.tanh(ops.add(two_layers(graph, ops.mul(x, x)), x))

    operator = checked(build, tenon.Device("sim"), X)
    assert [name for _, name in outline(operator)] == ["mul", "matmul relu matmul", "add", "tanh"]


def test_no_path_leaves_a_subgraph_and_comes_back():
    def build(graph, x):
        y = two_layers(graph, x)
        return ops.softmax(ops.matmul(ops.sin(y), transposed(y)))

    assert outline(checked(build, tenon.Device("sim"), X)) == [
        ("subgraph", "matmul relu matmul"),
        ("portable", "sin"),
        ("subgraph", "matmul softmax"),
    ]


def test_weights_are_uploaded_once_for_all_sizes_and_graphs_and_only_by_the_driver():
    device = tenon.Device("sim")
    weights = tenon.Constant(FIRST), tenon.Constant(SECOND)
    graph = tenon.Graph()
    graph.output("y", two_layers(graph, graph.input("x", [graph.symbol("n", 0, 9), 8]), *weights))
    operator = graph.compile(device, skip_passes=ALONE)
    other = trace(lambda graph, x: two_layers(graph, x, *weights), X).compile(device)
    assert device.query("memory.in_use") == 0
    for rows in (1, 3, 0, 4, 3):
        [y] = launch(operator, X[:rows])
        assert_allclose(y, np.maximum(X[:rows] @ FIRST, 0) @ SECOND, atol=1e-5)
    # For 9, 1, 3 and 4 rows, and for the other graph.
    assert device.query("sim.subgraphs") == 5
    assert [device.query(f"sim.{name}") for name in ("uploads", "packs", "constants")] == [2] * 3
    del operator, other
    gc.collect()
    device.stream.synchronize()
    assert device.query("sim.constants") == 0


def test_a_symbol_compiles_only_the_subgraphs_that_depend_on_it():
    device = tenon.Device("sim")
    graph = tenon.Graph()
    rows = graph.symbol("n", 0, 4)
    y = ops.sin(two_layers(graph, graph.input("x", X.shape)))
    # The symbol shows in none of this subgraph's operands.
    window = ops.slice(ops.softmax(y), end=rows)
    graph.output("y", ops.matmul(transposed(window), window))
    operator = graph.compile(device, skip_passes=ALONE)
    plain = graph.compile("reference", skip_passes="all")

    def check(count):
        found, wanted = (
            each(tenon.tensor(X, device=each.device), symbols={"n": count})[0].numpy()
            for each in (operator, plain)
        )
        assert_allclose(found, wanted, atol=1e-6)

    check(1)
    check(3)
    assert device.query("sim.subgraphs") == 2 + 2
    check(0)
    assert device.query("sim.breaches") == 0


def test_graphs_that_differ_only_in_their_weights_share_no_plan():
    device = tenon.Device("sim")
    for scale in range(1, 9):
        checked(lambda graph, x, scale=scale: two_layers(graph, x, FIRST * scale), device, X)


@pytest.mark.parametrize(("profile", "is_inside"), [("generic", True), ("kunlun", False)])
def test_a_bad_index_names_its_node(profile, is_inside):
    def build(graph, ids):
        return two_layers(graph, ops.gather(graph.constant(X), ids))

    device = tenon.Device("sim", profile=profile)
    operator = checked(build, device, np.array([3, 0]))
    assert ("gather" in operator.steps[0].members) == is_inside
    with pytest.raises(tenon.OutOfRangeError, match="gather"):
        launch(operator, np.array([0, 4]))
    assert device.query("sim.breaches") == 0


def test_state_is_updated_in_place_after_the_subgraph_that_reads_it():
    def build(graph, cache, index, row):
        y = two_layers(graph, ops.slice(cache, end=2))
        graph.update_state(cache, ops.scatter(cache, index, row))
        return y

    arrays = X, np.array([1]), normal(1, 8, seed=3)
    operator = trace(build, *arrays).compile("sim", skip_passes=ALONE)
    assert outline(operator) == [("subgraph", "matmul relu matmul"), ("native", "scatter")]
    cache, *others = (tenon.tensor(array, device="sim") for array in arrays)
    [y] = operator(cache, *others)
    assert_allclose(y.numpy(), np.maximum(X[:2] @ FIRST, 0) @ SECOND, atol=1e-5)
    assert_array_equal(cache.numpy(), [X[0], arrays[2][0], X[2], X[3]])


def test_a_subgraph_can_compute_the_state_that_it_reads():
    def build(graph, state):
        graph.update_state(state, two_layers(graph, state))
        return []

    state = tenon.tensor(X, device="sim")
    trace(build, X).compile("sim", skip_passes=ALONE)(state)
    assert_allclose(state.numpy(), np.maximum(X @ FIRST, 0) @ SECOND, atol=1e-5)


def test_a_refused_subgraph_runs_one_node_at_a_time_and_says_why(chip, caplog):
    operator = checked(two_layers, chip("max_subgraph_nodes = 2"), X)
    assert [step.placement for step in operator.steps] == ["native"] * 3
    assert all("at most 2 nodes" in node.reason for node in operator.placements)
    assert "run one by one: sim: the compiler takes at most 2 nodes" in caplog.text


@pytest.mark.parametrize("skipped", [ALONE, "all"])
def test_the_compiler_runs_a_node_that_has_no_kernel(chip, skipped):
    def build(graph, x):
        return ops.tanh(ops.sub(x, graph.constant(FIRST[0])))

    device = chip("portable_kernels = false")
    operator = checked(build, device, X, skip_passes=skipped)
    assert [node.placement for node in operator.placements] == ["subgraph"] * 2
    assert device.query("sim.subgraphs") == len(operator.steps) == (1 if skipped == ALONE else 2)

    x = tenon.tensor(X, device=device)
    ops.neg(x, out=x)
    assert_array_equal(x.numpy(), -X)


def test_connected_host_nodes_make_one_trip(bare_chip, caplog):
    def build(graph, x):
        y = ops.exp(ops.reshape(transposed(ops.sin(ops.softmax(x))), shape=[4, 8]))
        return ops.matmul(ops.cos(y), graph.constant(FIRST))

    assert outline(checked(build, bare_chip, X)) == [
        ("native", "softmax"),
        ("host", "sin transpose reshape exp cos"),
        ("native", "matmul"),
    ]
    assert "falls back to cpu for: cos, exp, sin\n" in caplog.text


def test_a_cheap_node_between_host_nodes_stays_on_the_host(bare_chip):
    def build(graph, x):
        return ops.relu(ops.cos(ops.add(ops.mul(ops.sin(x), graph.constant(FIRST[0])), x)))

    operator = checked(build, bare_chip, X)
    assert outline(operator) == [("host", "sin mul add cos"), ("native", "relu")]
    assert [node.placement for node in operator.placements] == ["host"] * 4 + ["native"]
    moved = [node.operator for node in operator.placements if "save transfers" in node.reason]
    assert moved == ["mul", "add"]


@pytest.mark.parametrize("between", ["matmul", "add"])
def test_a_node_that_is_heavy_or_would_fetch_more_stays_on_the_device(bare_chip, between):
    def build(graph, small, large):
        return ops.cos(getattr(ops, between)(ops.sin(small), large))

    operator = checked(build, bare_chip, X[:1], FIRST)
    assert outline(operator) == [("host", "sin"), ("native", between), ("host", "cos")]


def test_a_host_run_writes_each_state_back_where_it_lies(bare_chip):
    def build(graph, first, second):
        graph.update_state(first, ops.sin(second))
        graph.update_state(second, ops.cos(first))
        return []

    operator = trace(build, FIRST, SECOND).compile(bare_chip, skip_passes=ALONE)
    assert outline(operator) == [("host", "sin cos")]
    first, second = (tenon.tensor(array, device=bare_chip) for array in (FIRST, SECOND))
    operator(first, second)
    assert_allclose(first.numpy(), np.sin(SECOND), atol=1e-6)
    assert_allclose(second.numpy(), np.cos(FIRST), atol=1e-6)


def test_a_host_run_takes_any_size_and_reports_a_bad_index(bare_chip):
    graph = tenon.Graph()
    ids = graph.input("ids", [graph.symbol("n", 0, 4), 8], "i64")
    graph.output("y", ops.sin(ops.gather_elements(graph.constant(X), ids)))
    operator = graph.compile(bare_chip)
    assert outline(operator) == [("host", "gather_elements sin")]
    for rows in (2, 0):
        [y] = launch(operator, np.full((rows, 8), 3))
        assert_allclose(y, np.tile(np.sin(X[3]), (rows, 1)), atol=1e-6)
    with pytest.raises(tenon.OutOfRangeError, match="gather_elements"):
        launch(operator, np.full((1, 8), 4))


def tangle(seed):
    """Square matrices through nodes of every role, each reading any earlier results."""
    pick = random.Random(seed).choice
    makers = [
        lambda a, b: ops.tanh(ops.matmul(a, b)),
        lambda a, _: ops.softmax(a),
        lambda a, _: ops.sin(a),
        lambda a, _: ops.sort(a)[0],
        lambda a, _: transposed(a),
        lambda a, _: ops.slice(a, start=-1, end=-9, step=-1),
        lambda a, _: ops.broadcast(ops.slice(a, start=3, end=4), shape=[8, 8]),
        lambda a, b: ops.slice(ops.concat(a, b), start=1, step=2),
        ops.add,
        ops.sub,
    ]

    def build(graph, x):
        values = [x, graph.constant(SECOND)]
        for _ in range(25):
            values.append(pick(makers)(pick(values[-4:]), pick(values)))
        return [values[-1], pick(values), pick(values)]

    return build


@pytest.mark.parametrize(
    "lines",
    [
        [],
        ["dense_only = true", "alignment = 64", "max_subgraph_nodes = 6"],
        ["portable_kernels = false"],
    ],
)
def test_seeded_tangles_keep_their_results(chip, lines):
    device = chip(*lines, fallback=True, jitter_us=0)
    grouped = set()
    for seed in range(40):
        print(f"seed {seed}")
        operator = checked(tangle(seed), device, FIRST)
        grouped |= {step.placement for step in operator.steps if step.members}
    assert grouped == (
        {"subgraph", "host"} if "portable_kernels = false" in lines else {"subgraph"}
    )


@pytest.mark.parametrize("fallback", [False, True])
def test_a_rewrite_takes_no_graph_away_from_the_kernels_that_it_has(chip, fallback):
    def build(graph, x):
        squares = ops.reduce_sum(ops.mul(x, x), axes=[1], keep_dims=True)
        return ops.div(x, ops.pow(ops.add(ops.div(squares, 8.0), 0.25), 0.5))

    device = chip("portable_kernels = false", subgraphs=0, fallback=fallback)
    operator = checked(build, device, X, skip_passes="")
    assert {step.placement for step in operator.steps} == {"native"}


def test_a_long_chain_is_one_subgraph():
    def build(_, x):
        y = ops.softmax(x)
        for _ in range(10_000):
            y = ops.neg(y)
        return ops.softmax(y)

    assert len(checked(build, tenon.Device("sim"), X).steps) == 1
