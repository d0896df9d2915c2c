"""Norms, activations and softmax are found in their spelt-out forms, and near misses are not."""

import math

import numpy as np
import pytest
from graphs import normal
from numpy.testing import assert_allclose
from rewrite_check import reshape, rewritten, with_element

import tenon
from tenon import ops
from tenon.ops import add, div, mul, sub

X, WEIGHT, BIAS = normal(2, 3, 8), normal(8), normal(8, seed=1)
NOT_FINITE = X.copy()
NOT_FINITE[0, :, 1] = [np.nan, np.inf, -np.inf]
ROOT_2, TANH_SCALE = math.sqrt(2), math.sqrt(2 / math.pi)


def mean(x, axes=(-1,)):
    return ops.reduce_mean(x, axes=axes, keep_dims=True)


def mean_by_sum(x, count=8):
    return div(reshape(ops.reduce_sum(x, axes=[-1]), *x.shape[:-1], 1), count)


def centred(x, mean=mean):
    return sub(x, mean(x))


def variance(x, mean=mean, epsilon=0.25):
    return add(mean(ops.pow(centred(x, mean), 2)), epsilon)


def standardized(x, mean=mean):
    return div(centred(x, mean), ops.sqrt(variance(x, mean)))


def rms(x):
    return mul(x, ops.rsqrt(add(mean(mul(x, x)), 0.25)))


def layer_norm_by_gain(x, weight, bias):
    gain = mul(ops.rsqrt(variance(x)), weight)
    return add(mul(x, gain), sub(bias, mul(mean(x), gain)))


LAYER_NORMS = {
    "divided": lambda x, w, b: add(mul(standardized(x), w), b),
    "commuted": lambda x, w, b: add(b, mul(w, mul(ops.rsqrt(variance(x)), centred(x)))),
    "regrouped": lambda x, w, b: add(mul(centred(x), div(w, ops.sqrt(variance(x)))), b),
    "reciprocal": lambda x, w, b: mul(centred(x), div(1, ops.sqrt(variance(x)))),
    "power": lambda x, w, b: mul(centred(x), ops.pow(variance(x), -0.5)),
    "summed": lambda x, w, b: standardized(x, mean_by_sum),
    "bias alone": lambda x, w, b: add(standardized(x), reshape(b, 1, 1, 8)),
    "two axes": lambda x, w, b: standardized(x, lambda x: mean(x, [1, 2])),
    "by gain": layer_norm_by_gain,
}


@pytest.mark.parametrize("form", LAYER_NORMS)
@pytest.mark.parametrize("symbolic", [(), (2, 3)])
def test_layer_norm_is_recognised(form, symbolic):
    assert rewritten(LAYER_NORMS[form], NOT_FINITE, WEIGHT, BIAS, symbolic=symbolic) == [
        "layer_norm"
    ]


def test_rms_norm_is_recognised():
    assert rewritten(lambda x, w: mul(w, rms(x)), NOT_FINITE, WEIGHT) == ["rms_norm"]
    assert rewritten(lambda x: div(x, ops.sqrt(mean(mul(x, x)))), X) == ["rms_norm"]


def test_casts_to_f32_around_a_norm_are_part_of_it():
    def llama_norm(x, weight):
        return mul(weight, ops.cast(rms(ops.cast(x, dtype="f32")), dtype="f16"))

    large = (X * 300).astype(np.float16)  # whose squares do not fit
    assert rewritten(llama_norm, large, WEIGHT.astype(np.float16)) == ["rms_norm"]


def test_epsilon_is_read_from_the_graph():
    graph = tenon.Graph()
    x = graph.input("x", [2])
    weight = graph.constant(np.array([1, 2], np.float32))
    graph.output("y", mul(div(x, ops.sqrt(add(mean(mul(x, x)), 12.5))), weight))
    norm = graph.compile("cpu")
    assert [node.operator for node in norm.placements] == ["rms_norm"]
    assert_allclose(norm(tenon.tensor([3, 4], "f32", device="cpu"))[0].numpy(), [0.6, 1.6], 1e-6)


def narrowed(x):
    return ops.cast(ops.cast(x, dtype="f16"), dtype="f32")


NOT_LAYER_NORMS = {
    "other axis": lambda x: standardized(x, lambda x: mean(x, [1])),
    "axes differ": lambda x: rms(centred(x, lambda x: mean(x, [1]))),
    "axis dropped": lambda x: standardized(x, lambda x: ops.reduce_mean(x, axes=[-1])),
    "unbiased": lambda x: standardized(x, lambda x: mean_by_sum(x, 7)),
    "epsilon outside": lambda x: div(centred(x), add(ops.sqrt(variance(x, epsilon=0)), 0.25)),
    "not centred above": lambda x: div(x, ops.sqrt(variance(x))),
    "mean of another": lambda x: rms(sub(x, mean(ops.abs(x)))),
    "times the root": lambda x: mul(centred(x), ops.sqrt(variance(x))),
    "narrowed": lambda x: div(centred(x), ops.sqrt(narrowed(variance(x)))),
}


@pytest.mark.parametrize("form", NOT_LAYER_NORMS)
def test_near_misses_of_layer_norm_keep_their_results(form):
    assert "layer_norm" not in rewritten(NOT_LAYER_NORMS[form], normal(8, 8, 8))


@pytest.mark.parametrize("shape", [(8, 1), (8, 8), (2, 1, 8), ()])
def test_a_norm_takes_only_a_weight_and_a_bias_for_its_row(shape):
    operators = rewritten(
        lambda x, w, b: add(mul(standardized(x), w), b),
        normal(8, 8),
        normal(*shape, seed=1),
        normal(*shape, seed=2),
    )
    assert operators == ["layer_norm", "mul", "add"]


def test_a_weight_after_the_bias_stays_after_it():
    operators = rewritten(lambda x, w, b: mul(add(standardized(x), b), w), X, WEIGHT, BIAS)
    assert operators == ["layer_norm", "mul"]


def test_the_parts_of_a_norm_may_be_outputs():
    def formula(x, weight):
        return mean(x), variance(x), standardized(x), mul(standardized(x), weight)

    assert rewritten(formula, X, WEIGHT).count("layer_norm") == 1


def test_a_narrowing_cast_before_a_norm_is_kept():
    def formula(x):
        return ops.cast(rms(narrowed(x)), dtype="f16")

    assert rewritten(formula, with_element(X, (0, 0, 0), 70000)) == ["cast", "rms_norm"]


def erf_gate(x, divisor=ROOT_2, offset=1):
    return add(ops.erf(div(x, divisor)), offset)


def tanh_gate(x, cubic=0.044715, scale=TANH_SCALE):
    return add(1, ops.tanh(mul(scale, add(x, mul(cubic, ops.pow(x, 3))))))


def factored_tanh_gate(x):
    return add(1, ops.tanh(mul(mul(x, TANH_SCALE), add(1, mul(mul(0.044715, x), x)))))


ACTIVATIONS = {
    "half last": ("gelu", lambda x: mul(mul(x, erf_gate(x)), 0.5)),
    "half first": ("gelu", lambda x: mul(mul(0.5, x), erf_gate(x))),
    "halved gate": ("gelu", lambda x: mul(x, div(erf_gate(x), 2))),
    "distributed": ("gelu", lambda x: mul(x, add(0.5, mul(0.5, ops.erf(mul(x, 1 / ROOT_2)))))),
    "tanh": ("gelu", lambda x: mul(mul(0.5, x), tanh_gate(x))),
    "factored tanh": ("gelu", lambda x: mul(mul(0.5, x), factored_tanh_gate(x))),
    "sigmoid": ("silu", lambda x: mul(ops.sigmoid(x), x)),
    "exp": ("silu", lambda x: div(x, add(1, ops.exp(ops.neg(x))))),
}


@pytest.mark.parametrize("form", ACTIVATIONS)
@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.float64])
def test_an_activation_is_recognised(form, dtype):
    operator, formula = ACTIVATIONS[form]
    assert rewritten(formula, NOT_FINITE.astype(dtype)) == [operator]


def test_a_batch_of_one_may_come_from_a_reshape():
    rows = X[0]
    assert rewritten(lambda x: standardized(reshape(x, 1, 3, 8)), rows) == ["layer_norm"]
    assert rewritten(lambda x: rms(reshape(x, 1, 3, 8)), rows) == ["rms_norm"]
    assert rewritten(lambda x: softmax(reshape(x, 1, 3, 8), 1, 1), rows) == ["softmax"]
    for operator, formula in ACTIVATIONS.values():
        assert rewritten(lambda x, f=formula: f(reshape(x, 1, 3, 8)), rows) == [operator]


def test_an_activation_is_found_among_other_factors():
    def gelu_of_product(a, b):
        x = mul(a, b)
        return mul(mul(x, 0.5), erf_gate(x))

    def gated_gelu(x, y):
        return mul(mul(mul(y, 0.5), x), erf_gate(x))

    assert rewritten(gelu_of_product, X, WEIGHT) == ["mul", "gelu"]
    assert rewritten(gated_gelu, X, WEIGHT) == ["gelu", "mul"]
    assert rewritten(lambda x, y: mul(mul(x, ops.sigmoid(x)), y), X, WEIGHT) == ["swiglu"]
    assert rewritten(lambda x, y: mul(mul(y, ops.sigmoid(x)), x), X, WEIGHT) == ["swiglu"]


NOT_ACTIVATIONS = {
    "short root": lambda x: mul(mul(x, erf_gate(x, divisor=1.4142)), 0.5),
    "other half": lambda x: mul(mul(x, erf_gate(x)), 0.5001),
    "other offset": lambda x: mul(mul(x, erf_gate(x, offset=2)), 0.25),
    "other cubic": lambda x: mul(mul(x, tanh_gate(x, cubic=0.0447)), 0.5),
    "other scale": lambda x: mul(mul(x, tanh_gate(x, scale=0.8)), 0.5),
    "gate of another": lambda x: mul(mul(x, erf_gate(ops.abs(x))), 0.5),
    "divided by the gate": lambda x: div(mul(x, 0.5), erf_gate(ops.abs(x))),
    "narrowed": lambda x: mul(mul(x, narrowed(erf_gate(x))), 0.5),
    "steeper sigmoid": lambda x: mul(x, ops.sigmoid(mul(x, 1.702))),
    "positive exponent": lambda x: div(x, add(1, ops.exp(x))),
}


@pytest.mark.parametrize("form", NOT_ACTIVATIONS)
def test_near_misses_of_activations_keep_their_results(form):
    assert {"gelu", "silu", "swiglu"}.isdisjoint(rewritten(NOT_ACTIVATIONS[form], X))


def test_a_constant_that_broadcasts_still_does():
    def formula(x):
        halves = x.graph.constant(np.full([4, 8], 0.5, np.float32))
        return mul(mul(x, erf_gate(x)), halves)

    rewritten(formula, WEIGHT)


def softmax(x, max_axis, sum_axis):
    powers = ops.exp(sub(x, ops.reduce_max(x, axes=[max_axis], keep_dims=True)))
    return div(powers, ops.reduce_sum(powers, axes=[sum_axis], keep_dims=True))


@pytest.mark.parametrize("axis", [1, 2])
def test_softmax_is_recognised(axis):
    x = with_element(NOT_FINITE, (1, 0), -np.inf)
    assert rewritten(lambda x: softmax(x, axis, axis), x) == ["softmax"]


def test_near_misses_of_softmax_keep_their_results():
    def unshifted(x):
        return div(ops.exp(x), ops.reduce_sum(ops.exp(x), axes=[-1], keep_dims=True))

    assert "softmax" not in rewritten(lambda x: softmax(x, 1, 2), X)
    assert "softmax" not in rewritten(unshifted, with_element(X, (0, 0, 0), 100))
