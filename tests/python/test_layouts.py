"""Channels stay last between convolutions, and the parts of a concatenation are born in place."""

import numpy as np
import pytest
from graphs import launch, normal, trace
from numpy.testing import assert_allclose

import tenon
from tenon import ops

SAME = {"pads_begin": [1, 1], "pads_end": [1, 1]}
IMAGE = normal(2, 3, 8, 12)


@pytest.fixture(params=["cpu", "cambricon"])
def channels_last(request):
    if request.param == "cpu":
        return tenon.Device("cpu")
    # Its graph compiler would take the whole network, and leave no copy to count.
    return tenon.Device("sim", profile=request.param, subgraphs=0)


def convolve(graph, x, inputs, outputs, seed):
    weight = normal(outputs, inputs, 3, 3, seed=seed) / (3 * inputs**0.5)
    # Stored as the most demanding library wants it, so that only images are ever copied.
    stored = graph.constant(np.ascontiguousarray(weight.transpose(0, 2, 3, 1)))
    return ops.convolution(x, ops.transpose(stored, permutation=[0, 3, 1, 2]), **SAME)


def copies(function, device, *arrays, skip_passes=""):
    """How many steps copy, after checking the results against a run with no layout kept."""
    graph = trace(function, *arrays)
    operator = graph.compile(device, skip_passes=skip_passes)
    expected = launch(graph.compile("reference", skip_passes="layout"), *arrays)
    for result, wanted in zip(launch(operator, *arrays), expected, strict=True):
        assert_allclose(result, wanted, rtol=1e-4, atol=1e-5)
    return [step.operator for step in operator.steps].count("copy")


def resnet(graph, x, scale):
    x = ops.max_pool(ops.relu(convolve(graph, x, 3, 16, 0)), kernel=[2, 2], strides=[2, 2])
    for seed in (1, 3):
        inner = ops.mul(convolve(graph, x, 16, 16, seed), scale)
        x = ops.relu(ops.add(x, convolve(graph, ops.tanh(inner), 16, 16, seed + 1)))
    return x


@pytest.mark.parametrize("skipped", ["", "epilogues", "epilogues,fuse"])
def test_a_network_is_reordered_only_at_its_ends(channels_last, skipped):
    assert copies(resnet, channels_last, IMAGE, normal(16, 1, 1), skip_passes=skipped) <= 2


def test_a_training_step_keeps_its_channels_last_between_convolutions():
    def step(_, x, weight):
        sums = ops.convolution(x, weight)
        result, mean, variance = ops.batch_norm_training(sums)
        active = ops.relu(result)
        spread = ops.max_pool_backward(active, ops.max_pool(active, kernel=[2, 2]), kernel=[2, 2])
        gradient = ops.batch_norm_backward(sums, ops.relu_backward(active, spread), mean, variance)
        return ops.convolution_backward_weight(sums, gradient[0], kernel=[1, 1])

    steps = trace(step, normal(2, 8, 6, 6), normal(16, 8, 3, 3)).compile("cpu").steps
    assert [index for index, entry in enumerate(steps) if entry.operator == "copy"] == [0]


def test_without_the_pass_each_convolution_has_copies_around_it(channels_last):
    assert copies(resnet, channels_last, IMAGE, normal(16, 1, 1), skip_passes="layout") >= 10


def unet(graph, x):
    skip = ops.relu(convolve(graph, x, 3, 16, 0))
    x = ops.max_pool(skip, kernel=[2, 2], strides=[2, 2])
    x = ops.relu(convolve(graph, x, 16, 32, 1))
    for axis, size in ((2, 8), (3, 12)):
        x = ops.gather(x, graph.constant(np.arange(size) // 2), axis=axis)
    return convolve(graph, ops.concat(skip, x, axis=1), 48, 2, 2)


def test_upsampling_and_skip_connections_keep_the_order(channels_last):
    # A library that takes no gaps cannot write the skip connection in place.
    assert copies(unet, channels_last, IMAGE) == (2 if channels_last.name.startswith("cpu") else 3)


def test_padding_copies_only_its_borders():
    def network(graph, x):
        x = ops.pad(convolve(graph, x, 3, 16, 0), pads_begin=[0, 0, 1, 2], pads_end=[0, 0, 0, 0])
        return convolve(graph, x, 16, 4, 1)

    assert copies(network, "cpu", IMAGE) <= 4


def test_nested_concatenations_need_no_copy(device):
    def network(graph, x):
        inner = ops.concat(ops.exp(x), ops.tanh(x), axis=1)
        return ops.cumsum(ops.concat(ops.cumsum(x, axis=0), inner, axis=1), axis=1)

    assert copies(network, device, normal(3, 16), skip_passes="fuse") == 0
    assert copies(network, device, normal(3, 16), skip_passes="fuse,layout") == 4


def test_a_part_is_not_computed_in_the_range_that_its_kernel_reads(device):
    def network(graph, x):
        first = ops.tanh(x)
        second = ops.relu(first)
        return ops.cumsum(ops.concat(first, second, first, axis=1), axis=1)

    # One for the second part, and two for the part that is given again.
    assert copies(network, device, normal(3, 16), skip_passes="fuse") == 3


def test_updating_a_part_or_its_whole_leaves_the_other_as_it_was(device):
    def network(graph, x):
        part = ops.tanh(x)
        whole = ops.concat(part, ops.exp(x), axis=0)
        first = graph.constant(np.array([0]))
        row = graph.constant(normal(1, 16, seed=1))
        changed_whole = ops.cumsum(ops.scatter(whole, first, row, axis=0), axis=1)
        changed_part = ops.cumsum(ops.scatter(part, first, ops.neg(row), axis=0), axis=1)
        return [changed_whole, changed_part, ops.cumsum(whole, axis=0)]

    assert copies(network, device, normal(3, 16), skip_passes="fuse") == 2


def test_a_symbolic_batch_keeps_the_order_at_every_size(channels_last):
    graph = tenon.Graph()
    graph.output("y", unet(graph, graph.input("x", [graph.symbol("batch", 1, 4), 3, 8, 12])))
    operator, reference = graph.compile(channels_last), graph.compile("reference")
    for batch in (1, 3):
        x = normal(batch, 3, 8, 12)
        assert_allclose(launch(operator, x)[0], launch(reference, x)[0], rtol=1e-4, atol=1e-5)
        assert [step.operator for step in operator.steps].count("copy") <= 3
