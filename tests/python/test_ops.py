import ast
import inspect
import tomllib
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tenon
from tenon import _operator_cache, _schemas, ops


def on_cpu(data, dtype="f32"):
    return tenon.tensor(data, dtype, device="cpu")


def first_case(name):
    """The operands and attributes of the schema's first case, which only needs to run."""
    schema = tomllib.loads(_schemas.texts()[name])
    case = schema["cases"][0]
    operands = []
    for entry in schema["inputs"]:
        allowed = schema.get("types", {}).get(entry["type"], [entry["type"]])
        dtype = "f32"
        if isinstance(allowed, list) and not {"float", "number", "any"} & set(allowed):
            dtype = "i64" if allowed[0] in ("index", "integer") else allowed[0]
        given = case["inputs"].get(entry["name"])
        for part in given if entry.get("variadic") else [given]:
            shape = part["shape"] if isinstance(part, dict) else part
            operands.append(None if shape is None else (np.ones(shape), dtype))
    return operands, case.get("attributes", {})


@pytest.mark.parametrize("name", dir(ops))
def test_every_operator_gives_the_same_alone_and_in_a_graph(name):
    function = getattr(ops, name)
    operands, attributes = first_case(name)
    tensors = [operand and tenon.tensor(*operand, device="reference") for operand in operands]
    alone = function(*tensors, **attributes, device="reference")

    graph = tenon.Graph()
    values = [operand and graph.constant(tenon.Constant(*operand)) for operand in operands]
    nodes = function(*values, **attributes, graph=graph)
    if not isinstance(alone, tuple):
        alone, nodes = (alone,), (nodes,)
    for index, node in enumerate(nodes):
        graph.output(f"output {index}", node)
    # Folding would compute these constants on the host, whose last bits are its own.
    results = graph.compile("reference", skip_passes="fold")()
    for expected, node, actual in zip(alone, nodes, results, strict=True):
        assert (node.dtype, node.shape) == (expected.dtype, expected.shape)
        assert_array_equal(actual.numpy(), expected.numpy(), strict=True)


def test_the_stubs_name_every_operator_and_parameter():
    stubs = ast.parse(Path(ops.__file__).with_suffix(".pyi").read_text())
    declared = {}
    for function in stubs.body:
        if isinstance(function, ast.FunctionDef):
            names = {node.arg for node in ast.walk(function.args) if isinstance(node, ast.arg)}
            declared.setdefault(function.name, set()).update(names)
    actual = {name: set(inspect.signature(getattr(ops, name)).parameters) for name in dir(ops)}
    assert declared == actual


def test_a_linear_layer_matches_numpy(device):
    generator = np.random.default_rng(0)
    arrays = [generator.normal(size=shape) for shape in ([3, 5], [5, 7], [7])]
    x, weight, bias = (tenon.tensor(array, "f32", device=device) for array in arrays)
    expected = np.maximum(arrays[0] @ arrays[1] + arrays[2], 0)
    result = ops.linear(x, weight, bias, activation="relu")
    assert result.device is device
    assert_allclose(result.numpy(), expected, atol=1e-5)


def test_inputs_go_by_name_and_optional_ones_can_be_skipped():
    result = ops.layer_norm(bias=on_cpu([10, 20]), x=on_cpu([[0, 2]]), epsilon=0)
    assert_allclose(result.numpy(), [[9, 21]], rtol=1e-6)


def test_variadic_inputs_and_several_outputs():
    joined = ops.concat(on_cpu([3]), on_cpu([]), on_cpu([1, 2]))
    values, indices = ops.sort(joined, descending=True)
    assert (values.numpy().tolist(), indices.numpy().tolist()) == ([3, 2, 1], [0, 2, 1])


def test_numbers_take_the_dtype_of_the_tensor(device):
    large = tenon.tensor([9007199254740993], device=device)
    assert ops.sub(2, large).numpy().tolist() == [-9007199254740991]
    assert ops.mul(tenon.tensor([3], "bf16", device=device), 0.5).numpy("f32").tolist() == [1.5]
    assert ops.gather(tenon.tensor([10, 20], device=device), 1).numpy() == 20


@pytest.mark.parametrize(
    ("dtype", "number"),
    [("f16", 131072), ("i32", 0.5), ("u8", -1), ("i64", np.nan), ("bf16", 1e39)],
)
def test_a_number_that_does_not_fit_is_refused(dtype, number):
    with pytest.raises(
        tenon.InvalidArgumentError, match=f"mul: b is .*, which {dtype} cannot hold"
    ):
        ops.mul(on_cpu([1], dtype), number)


def test_out_may_be_a_strided_input(device):
    base = tenon.zeros([2, 3], device=device)
    view = base.as_strided([3, 2], [1, 3])
    other = tenon.tensor([[1, 2], [3, 4], [5, 6]], "f32", device=device)
    assert ops.add(view, other, out=view) is view
    assert base.numpy().tolist() == [[1, 3, 5], [2, 4, 6]]


def test_the_cache_tells_strides_dtypes_and_attributes_apart():
    matrix, column = on_cpu([[1, 2], [3, 4]]), on_cpu([[1], [0]])
    assert ops.matmul(matrix, column).numpy().ravel().tolist() == [1, 3]
    assert ops.matmul(matrix.as_strided([2, 2], [1, 2]), column).numpy().ravel().tolist() == [1, 2]
    assert ops.reduce_sum(matrix, axes=[0]).numpy().tolist() == [4, 6]
    assert ops.reduce_sum(matrix, axes=[1]).numpy().tolist() == [3, 7]
    assert ops.reduce_sum(on_cpu([[1, 2], [3, 4]], "i32"), axes=[1]).numpy().tolist() == [3, 7]


def test_a_repeated_call_makes_no_plan_until_the_cache_drops_it(monkeypatch):
    monkeypatch.setattr(_operator_cache, "CAPACITY", 2)
    device = tenon.Device("reference")

    def plans(length, number):
        before = device.query("plans.created")
        ops.add(tenon.zeros([length], device=device), number)
        return device.query("plans.created") > before

    assert [plans(2, 1), plans(2, 5)] == [True, False]
    assert [plans(3, 1), plans(4, 1), plans(2, 1)] == [True, True, True]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: ops.matmul(x, x), tenon.InvalidArgumentError, r"matmul.*\[2, 3\]"),
        (lambda x: ops.add(x), TypeError, "add: missing a required argument: 'b'"),
        (lambda x: ops.neg(x, x), TypeError, "neg: too many"),
        (lambda x: ops.add(x, np.ones(3)), TypeError, "add: b must be a tensor or a number"),
        (lambda x: ops.add(1, 2), ValueError, "no tensor gives it a dtype"),
        (lambda x: ops.softmax(x, dim=1), TypeError, "softmax: there is no attribute 'dim'"),
        (lambda x: ops.softmax(x, axis=1.0), TypeError, "softmax: axis takes"),
        (lambda x: ops.softmax(x, axis=2**70), ValueError, "does not fit"),
        (lambda x: ops.gelu(x, approximation="fast"), ValueError, "fast"),
        (lambda x: ops.reshape(x), ValueError, "shape"),
        (lambda x: ops.neg(x, out=on_cpu([1])), ValueError, r"\[2, 3\]"),
        (lambda x: ops.add(x, x.to("sim")), ValueError, "on sim, not on cpu"),
        (lambda x: ops.add(x, x.to(tenon.Device("cpu"))), ValueError, "separately opened"),
        (lambda x: ops.no_such(x), AttributeError, "no operator named 'no_such'"),
    ],
)
def test_a_bad_call_names_its_cause(call, error, message):
    x = on_cpu(np.ones([2, 3]))
    with pytest.raises(error, match=message):
        call(x)
    assert ops.neg(x).numpy().sum() == -6


def test_a_bad_index_sticks_until_it_is_cleared(device):
    table = tenon.tensor([10, 20, 30], "f32", device=device)
    with pytest.raises(IndexError, match="gather") as caught:
        ops.gather(table, tenon.tensor([0, 3], device=device)).numpy()
    assert "clear_error" in caught.value.__notes__[0]
    device.stream.clear_error()
    assert ops.gather(table, 2).numpy() == 30


def test_the_host_is_used_only_when_allowed_and_is_logged(caplog):
    with pytest.raises(tenon.UnsupportedError, match="exp"):
        ops.exp(tenon.tensor([0], "f64", device=tenon.Device("sim", profile="kunlun")))
    device = tenon.Device("sim", profile="kunlun", fallback=True)
    assert ops.exp(tenon.tensor([0], "f64", device=device)).numpy() == 1
    [warning] = [record for record in caplog.records if record.levelname == "WARNING"]
    assert warning.name == "tenon"
    assert "exp" in warning.getMessage()
