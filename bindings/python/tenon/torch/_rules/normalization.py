"""Softmax and the norms, with their gradients."""

import math
from typing import Any

from tenon.torch._table import Call, rule
from tenon.torch._terms import Term


def _like(x: Term, other: Term | None) -> Term | None:
    """A weight or a bias, as a vector of the dtype of x."""
    return None if other is None or other.count == 0 else other.to(x.dtype).reshape([other.count])


@rule("_softmax _log_softmax")
def softmax(call: Call, x: Term, axis: int, _widens: bool) -> Term:
    return x.to(call.dtype).ranked().apply(call.name.removeprefix("_"), axis=axis)


@rule("_safe_softmax")
def safe_softmax(call: Call, x: Term, axis: int, _dtype: Any) -> Term:
    """A row of minus infinities gives zeros."""
    x = x.to(call.dtype).ranked()
    is_hidden = x.reduce("max", [axis]).equals(-math.inf)
    return is_hidden.select(0, x.apply("softmax", axis=axis))


@rule("_softmax_backward_data _log_softmax_backward_data")
def softmax_backward(call: Call, gradient: Term, result: Term, axis: int, _dtype: Any) -> Term:
    name = call.name.removeprefix("_").removesuffix("_data")
    return result.ranked().apply(name, gradient.to(result.dtype).ranked(), axis=axis)


def _rows(x: Term, normalized: list[int], weight: Term | None) -> Term:
    """With the normalized axes as one. Beside a weight of another dtype, both are widened."""
    x = x.reshape([*x.shape[: x.rank - len(normalized)], math.prod(normalized)])
    return x if weight is None or weight.dtype == x.dtype else x.widened()


@rule("native_layer_norm")
def layer_norm(
    call: Call,
    x: Term,
    normalized: list[int],
    weight: Term | None,
    bias: Term | None,
    epsilon: float,
) -> tuple[Term, Term, Term]:
    x = _rows(x, normalized, weight)
    mean = x.widened().reduce("mean", [-1])
    centred = x.widened() - mean
    inverse_deviation = ((centred * centred).reduce("mean", [-1]) + epsilon).apply("rsqrt")
    result = x.apply("layer_norm", _like(x, weight), _like(x, bias), epsilon=float(epsilon))
    return result, mean, inverse_deviation


@rule("native_layer_norm_backward")
def layer_norm_backward(
    call: Call,
    gradient: Term,
    x: Term,
    normalized: list[int],
    mean: Term,
    inverse_deviation: Term,
    weight: Term | None,
    *_: Any,
) -> list[Term]:
    """PyTorch does not pass epsilon, so this works from the statistics that it saved."""
    x = _rows(x, normalized, weight).widened()
    gradient = gradient.to(x.dtype).reshape(x.shape)
    per_row = [*x.shape[:-1], 1]
    scale = inverse_deviation.to(x.dtype).reshape(per_row)
    unit = (x - mean.to(x.dtype).reshape(per_row)) * scale
    weight = _like(x, weight)
    weighted = gradient if weight is None else gradient * weight
    along_unit = (weighted * unit).reduce("mean", [-1])
    of_x = (weighted - weighted.reduce("mean", [-1]) - unit * along_unit) * scale
    leading = range(x.rank - 1)
    return [of_x, (gradient * unit).reduce("sum", leading), gradient.reduce("sum", leading)]


@rule("_weight_norm_interface_backward")
def weight_norm_backward(
    call: Call, gradient: Term, direction: Term, length: Term, norm: Term, axis: int
) -> list[Term]:
    gradient, direction, length, norm = map(call.lift, (gradient, direction, length, norm))
    others = [each for each in range(direction.rank) if each != axis % direction.rank]
    unit = direction / norm
    of_length = (gradient * unit).reduce("sum", others)
    return [(gradient - unit * of_length) * (length / norm), of_length]


def _normalize_batch(call: Call, x: Term, is_training: bool) -> list[Term]:
    """The result, the mean, the inverse deviation and, if they change, the running statistics."""
    x = x.widened()
    weight, bias, running_mean, running_variance = (
        _like(x, None if call.given.get(name) is None else call.storages.read(call.given[name]))
        for name in ("weight", "bias", "running_mean", "running_var")
    )
    epsilon = float(call.given["eps"])
    if is_training:
        result, mean, variance = x.apply_for(
            3, "batch_norm_training", weight, bias, epsilon=epsilon
        )
    elif running_mean is None or running_variance is None:
        raise RuntimeError("running_mean and running_var must be defined in evaluation mode")
    else:
        mean, variance = running_mean, running_variance
        result = x.apply("batch_norm", mean, variance, weight, bias, epsilon=epsilon)
    results = [result, mean, (variance + epsilon).apply("rsqrt")]
    if running_mean is None or running_variance is None:
        return results
    if is_training:
        momentum = call.given["momentum"]
        count = x.count // x.shape[1]
        unbiased = variance * count / (count - 1)
        running_mean = running_mean * (1 - momentum) + mean * momentum
        running_variance = running_variance * (1 - momentum) + unbiased * momentum
    return [*results, running_mean, running_variance]


@rule("native_batch_norm _native_batch_norm_legit _native_batch_norm_legit.no_stats")
def batch_norm(call: Call, x: Term, *_: Any) -> list[Term]:
    results = _normalize_batch(call, x, call.given["training"])
    if call.given["training"]:
        for name, value in zip(("running_mean", "running_var"), results[3:], strict=False):
            call.write(call.given[name], value)
    else:
        # As on the CPU, nothing is saved.
        for statistic in call.results[1:]:
            statistic.resize_(0)
    return results[:3]


@rule("_native_batch_norm_legit_functional _native_batch_norm_legit_no_training", is_claimed=False)
def functional_batch_norm(call: Call, x: Term, *_: Any) -> list[Term]:
    return _normalize_batch(call, x, call.given.get("training", False))


@rule("native_batch_norm_backward")
def batch_norm_backward(
    call: Call,
    gradient: Term,
    x: Term,
    weight: Term | None,
    running_mean: Term,
    running_variance: Term,
    mean: Term,
    inverse_deviation: Term,
    is_training: bool,
    epsilon: float,
    _wanted: list[bool],
) -> list[Term]:
    x = x.widened()
    gradient, weight = gradient.to(x.dtype), _like(x, weight)
    if is_training:
        statistics = mean.to(x.dtype), inverse_deviation.to(x.dtype)
        return x.apply_for(3, "batch_norm_backward", gradient, *statistics, weight)
    by_channel = [x.shape[1], *[1] * (x.rank - 2)]
    others = [0, *range(2, x.rank)]
    scale = (running_variance.to(x.dtype) + epsilon).apply("rsqrt")
    unit = (x - running_mean.to(x.dtype).reshape(by_channel)) * scale.reshape(by_channel)
    of_x = gradient * (scale if weight is None else scale * weight).reshape(by_channel)
    return [of_x, (gradient * unit).reduce("sum", others), gradient.reduce("sum", others)]
