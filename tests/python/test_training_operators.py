"""What the conformance kit leaves out of the training operators: symbols, state and errors."""

import numpy as np
import pytest
from graphs import launch, normal, trace
from numpy.testing import assert_allclose, assert_array_equal

import tenon
from tenon import ops

WINDOWS = {"kernel": [3, 2], "strides": [2, 3], "pads_begin": [1, 0], "pads_end": [0, 1]}


def labels_for(logits):
    return ops.argmin(logits, axis=1)


def convolution_gradient(x):
    result = ops.average_pool(x, **WINDOWS)
    return [ops.convolution_backward_weight(x, result, **WINDOWS)]


def pool_gradients(x):
    windows = WINDOWS | {"ceil_mode": True}
    result = ops.max_pool(x, **windows)
    return [
        ops.max_pool_indices(x, **windows),
        ops.max_pool_backward(x, result, **windows),
        ops.average_pool_backward(x, result, **windows),
    ]


def batch_norm(x):
    result, mean, variance = ops.batch_norm_training(x)
    return [result, *ops.batch_norm_backward(x, ops.sin(x), mean, ops.rsqrt(variance))]


def losses(x):
    labels = labels_for(x)
    loss = ops.cross_entropy(x, labels)
    return [loss, ops.cross_entropy_backward(x, labels, loss)]


def attention(x):
    return list(ops.attention_backward(x, x, x, ops.sin(x), scale=0.3, causal="top_left"))


# Each has the shape of x, in which a name is a symbol.
FUNCTIONS = {
    "convolution": (convolution_gradient, ["rows", 3, "length", "length"]),
    "pools": (pool_gradients, [2, "rows", "length", 7]),
    "batch_norm": (batch_norm, ["rows", 3, "length"]),
    "layer_norm": (lambda x: list(ops.layer_norm_backward(x, ops.sin(x))), ["rows", "length"]),
    "losses": (losses, ["rows", "length"]),
    "embedding": (lambda x: [ops.embedding_backward(x, labels_for(x), rows=5)], ["rows", 5]),
    "attention": (attention, ["rows", "length", 2, 4]),
}


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize(
    "target", [("cpu", {}), ("cpu", {"kernels": "portable"}), ("reference", {"core_only": 1})]
)
def test_sizes_may_be_symbolic(name, target):
    function, shape = FUNCTIONS[name]
    graph = tenon.Graph()
    symbols = {"rows": graph.symbol("rows", 0, 6), "length": graph.symbol("length", 4, 12)}
    x = graph.input("x", [symbols.get(size, size) for size in shape])
    for index, result in enumerate(function(x)):
        graph.output(f"y{index}", result)
    compiled = graph.compile(tenon.Device(target[0], **target[1]))

    for sizes in ({"rows": 3, "length": 9}, {"rows": 6, "length": 4}, {"rows": 0, "length": 5}):
        array = normal(*(sizes.get(size, size) for size in shape))
        fixed = trace(lambda _, value: function(value), array).compile("reference")
        results = compiled(tenon.tensor(array, device=compiled.device), symbols=sizes)
        for result, wanted in zip(results, launch(fixed, array), strict=True):
            assert_allclose(result.numpy(), wanted, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("device_name", ["reference", "cpu"])
@pytest.mark.parametrize(
    ("name", "states", "scalars"),
    [("sgd_step", 2, [0.1, 0.9, 0.01]), ("adamw_step", 3, [0.1, 0.1, 0.001, 0.01, 3])],
)
def test_a_step_updates_all_of_its_state_without_a_copy(device_name, name, states, scalars):
    arrays = [np.abs(normal(37, 5, seed=seed)) for seed in range(states + 1)]
    arrays += [np.array(number, np.float32) for number in scalars]
    graph = tenon.Graph()
    inputs = [graph.input(f"x{index}", array.shape) for index, array in enumerate(arrays)]
    for state, result in zip(inputs[:states], getattr(ops, name)(*inputs), strict=True):
        graph.update_state(state, result)
    step = graph.compile(device_name)
    assert [entry.operator for entry in step.steps] == [name]

    tensors = [tenon.tensor(array, device=device_name) for array in arrays]
    expected = [result.numpy() for result in getattr(ops, name)(*tensors)]
    step(*tensors)
    for tensor, wanted in zip(tensors[:states], expected, strict=True):
        assert_array_equal(tensor.numpy(), wanted)


def test_state_that_is_still_needed_is_not_overwritten(device):
    graph = tenon.Graph()
    parameter, velocity, gradient = (graph.input(name, [4]) for name in ("p", "v", "g"))
    results = ops.sgd_step(parameter, velocity, gradient, 0.5, 0.5, 0.0)
    graph.update_state(parameter, results[0])
    graph.update_state(velocity, results[1])
    graph.output("change", ops.sub(results[1], velocity))
    tensors = [tenon.tensor([number] * 4, "f32", device=device) for number in (8, 4, 1)]
    [change] = graph.compile(device)(*tensors)
    assert [tensor.numpy()[0] for tensor in (*tensors, change)] == [6.5, 3, 1, -1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda x: ops.convolution_backward_weight(x, x, kernel=[3]),
            r"gradient needs the shape of the convolution's result, \[2, 4, 4\]",
        ),
        (
            lambda x: ops.convolution_backward_weight(x, x, kernel=[1], groups=3),
            "groups must divide the channels",
        ),
        (
            lambda x: ops.max_pool_backward(x, x, kernel=[2]),
            r"gradient needs the shape of the pooling's result, \[2, 4, 5\]",
        ),
        (lambda x: ops.sgd_step(x, x, x, x, 0.9, 0.0), "learning_rate must have rank 0"),
        (lambda x: ops.cross_entropy(x, labels_for(x)), "logits needs rank 2"),
        (
            lambda x: ops.embedding_backward(x, ops.argmin(x), rows=6, padding_index=6),
            "padding_index is 6, and must be -1 or one of the 6 rows",
        ),
        (
            lambda x: ops.dropout(x, tenon.tensor([1, 2], "i64"), probability=1.5),
            "probability is 1.5, and must be from 0 to 1",
        ),
    ],
)
def test_bad_operands_are_refused_with_the_rule(call, message):
    with pytest.raises(tenon.InvalidArgumentError, match=message):
        call(tenon.tensor(normal(2, 4, 6)))
