"""A bias, a residual and an activation move into the product before them."""

import functools

import numpy as np
import pytest
from graphs import normal, trace
from rewrite_check import reshape, rewritten, transpose, with_element

import tenon
from tenon import ops
from tenon.ops import add, clamp, div, matmul, mul, select

X, WEIGHT, BIAS, RESIDUAL = normal(2, 3, 8), normal(8, 5), normal(5), normal(2, 3, 5)
IMAGE, KERNEL, IMAGE_RESIDUAL = normal(2, 3, 6, 6), normal(6, 3, 3, 3), normal(2, 6, 6, 6)

# This driver has a kernel for every fused form, so it declines none of the pass's mistakes.
fused = functools.partial(rewritten, device="reference")

ACTIVATIONS = {
    "none": lambda x: x,
    "relu": ops.relu,
    "maximum": lambda x: ops.maximum(0, x),
    "gelu": ops.gelu,
    "gelu_tanh": lambda x: ops.gelu(x, approximation="tanh"),
    "silu": lambda x: mul(x, ops.sigmoid(x)),
    "sigmoid": ops.sigmoid,
    "tanh": ops.tanh,
    "leaky_relu": lambda x: select(ops.less(x, 0), mul(x, 0.3), x),
    "hard_swish": lambda x: mul(x, clamp(add(div(x, 6), 0.5), 0, 1)),
    "shifted hard_swish": lambda x: div(mul(x, clamp(add(x, 3), 0, 6)), 6),
    "relu6": lambda x: clamp(x, 0, 6),
}


def convolve(image, kernel):
    return ops.convolution(image, kernel, pads_begin=[1, 1], pads_end=[1, 1])


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_a_product_takes_its_epilogue(activation):
    def formula(x, weight, bias, residual):
        return ACTIVATIONS[activation](add(residual, add(matmul(x, weight), bias)))

    x = with_element(X, (0, 0, 0), np.nan)
    assert fused(formula, x, WEIGHT, BIAS, RESIDUAL, symbolic=(2, 3)) == ["linear"]


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_a_convolution_takes_its_epilogue(activation):
    def formula(image, kernel, bias, residual):
        return ACTIVATIONS[activation](add(add(convolve(image, kernel), residual), bias))

    image = with_element(IMAGE / 3, (0, 0, 0, 0), np.nan)
    operators = fused(formula, image, KERNEL, normal(6, 1, 1), IMAGE_RESIDUAL, symbolic=(2,))
    assert operators == ["fused_convolution"]


def test_rows_may_be_regrouped_in_between():
    def formula(x, weight, bias, residual):
        product = reshape(add(matmul(reshape(x, -1, 8), weight), bias), *residual.shape)
        return ops.relu(add(product, residual))

    assert fused(formula, X, WEIGHT, BIAS, RESIDUAL, symbolic=(2, 3)) == ["linear"]


@pytest.mark.parametrize("shape", [(5, 1), (1, 5, 1), (3, 5, 5), (2, 1, 5), ()])
def test_a_term_that_is_no_bias_and_no_residual_stays(shape):
    x = normal(1, 5, 8)
    operators = fused(lambda x, w, term: add(matmul(x, w), term), x, WEIGHT, normal(*shape))
    assert operators == ["linear", "add"]


@pytest.mark.parametrize("shape", [(6,), (6, 1), (6, 6, 6), (2, 6, 1, 1)])
def test_only_a_term_for_each_channel_is_the_bias_of_a_convolution(shape):
    operators = fused(lambda x, k, b: add(convolve(x, k), b), IMAGE, KERNEL, normal(*shape))
    assert operators == ["convolution", "add"]


NEAR_MISSES = {
    "product is an output": lambda y, r: (ops.relu(y), y),
    "sum is an output": lambda y, r: (ops.relu(add(y, r)), add(y, r)),
    "added to itself": lambda y, r: add(y, y),
    "residual after the activation": lambda y, r: add(ops.relu(y), r),
    "two activations": lambda y, r: ops.tanh(ops.relu(y)),
    "two residuals": lambda y, r: add(add(y, r), r),
    "columns regrouped": lambda y, r: add(reshape(y, 5, 6), r.graph.constant(normal(6))),
    "transposed": lambda y, r: add(reshape(transpose(y, 1, 0, 2), 2, 3, 5), r),
    "narrowed": lambda y, r: ops.relu(ops.cast(ops.cast(y, dtype="f16"), dtype="f32")),
    "other ceiling": lambda y, r: clamp(y, 0, 2),
    "other floor": lambda y, r: clamp(y, -1, 6),
    "other threshold": lambda y, r: select(ops.less(y, 1), mul(y, 0.3), y),
    "slope for each element": lambda y, r: select(ops.less(y, 0), mul(y, r), y),
    "other hard sigmoid": lambda y, r: mul(y, clamp(add(mul(y, 0.2), 0.5), 0, 1)),
    "broadcasting floor": lambda y, r: ops.maximum(
        y, y.graph.constant(np.zeros([4, 1, 1, 1], np.float32))
    ),
}


@pytest.mark.parametrize("form", NEAR_MISSES)
def test_near_misses_keep_their_results_and_one_product(form):
    def formula(x, weight, residual):
        return NEAR_MISSES[form](matmul(x, weight), residual)

    operators = fused(formula, X, WEIGHT, RESIDUAL)
    assert operators.count("linear") == 1
    assert "matmul" not in operators


def test_a_product_of_integers_stays():
    x, weight, bias = ((4 * array).astype(np.int32) for array in (X, WEIGHT, BIAS))

    def formula(x, weight, bias):
        return ops.cast(ops.relu(add(matmul(x, weight), bias)), dtype="f32")

    assert fused(formula, x, weight, bias) == ["matmul", "add", "relu", "cast"]


def test_nothing_is_fused_on_a_device_without_the_kernel():
    device = tenon.Device("reference", core_only=1)
    operators = rewritten(lambda x, k: ops.relu(convolve(x, k)), IMAGE, KERNEL, device=device)
    assert operators == ["convolution", "relu"]


def test_a_drivers_own_kernel_is_not_traded_for_a_portable_one(tmp_path):
    profile = tmp_path / "plain.toml"
    profile.write_text('format = 1\nmissing_kernels = ["linear:f32", "fused_convolution:f32"]')
    device = tenon.Device("sim", profile=str(profile))

    def formula(graph, x, weight, bias, image, kernel):
        return [ops.relu(add(matmul(x, weight), bias)), ops.relu(convolve(image, kernel))]

    operator = trace(formula, X, WEIGHT, BIAS, IMAGE, KERNEL).compile(device)
    placements = {node.operator: node.placement for node in operator.placements}
    assert placements.keys() == {"matmul", "add", "convolution", "relu"}
    assert placements["matmul"] == placements["convolution"] == "native"
