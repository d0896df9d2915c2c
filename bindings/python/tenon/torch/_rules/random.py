"""Random numbers, from Tenon's counter-based generator. They are the same on every device."""

import math
from typing import Any

import torch

from tenon.torch._table import Call, rule
from tenon.torch._terms import Operand, RefusalError, Term, widened

# Half the step between two uniform numbers in f32. It keeps a logarithm away from 0.
_HALF_STEP = 2.0**-25


def _draw(call: Call) -> Term:
    state = call.builder.random_state(math.prod(call.shape))
    return state.apply("random", shape=call.shape)


def _uniform(call: Call, dtype: torch.dtype = torch.float32) -> Term:
    """From 0 up to but without 1."""
    first = _draw(call)
    if dtype != torch.float64:
        return first
    return first.to(dtype) + _draw(call).to(dtype) * 2.0**-24


def _exponential(call: Call) -> Term:
    """Never 0 nor infinite."""
    uniform = _uniform(call, widened(call.dtype))
    least = _HALF_STEP if uniform.dtype == torch.float32 else _HALF_STEP * 2.0**-24
    return (-(-uniform).apply("log1p")).apply("maximum", least)


def _bits(call: Call) -> Term:
    """63 of them. They come through floats, since some devices have no unsigned integers."""
    high, middle, low = ((_draw(call) * 2.0**21).to(torch.int64) for _ in range(3))
    return high.apply("shift_left", 42) | middle.apply("shift_left", 21) | low


def _require_floats(call: Call) -> None:
    if not call.dtype.is_floating_point:
        raise RuntimeError(f"it cannot draw {call.dtype}")


@rule("uniform", is_claimed=False)
def uniform(call: Call, _x: Term, low: float, high: float, _generator: Any) -> Term:
    _require_floats(call)
    if low > high:
        raise RuntimeError("the range is empty")
    drawn = (_uniform(call, widened(call.dtype)) * (high - low) + low).to(call.dtype)
    # Rounding may reach the end, which is no part of the range.
    return (drawn >= high).select(low, drawn)


@rule("normal_")
def normal_(call: Call, x: Term, mean: float, deviation: float, _generator: Any) -> None:
    """Box and Muller's transform."""
    _require_floats(call)
    radius = (_exponential(call) * 2).apply("sqrt")
    angle = _uniform(call, radius.dtype) * math.tau
    call.write(call.given["self"], radius * angle.apply("cos") * deviation + mean)


@rule("exponential", is_claimed=False)
def exponential(call: Call, _x: Term, rate: float, _generator: Any) -> Term:
    _require_floats(call)
    if not rate > 0:
        raise RuntimeError("the rate must be positive")
    return _exponential(call) / rate


@rule("bernoulli", is_claimed=False)
def bernoulli_of_self(call: Call, probability: Term, _generator: Any) -> Term:
    return _uniform(call) < probability.to(torch.float32)


@rule("bernoulli.p bernoulli.Tensor", is_claimed=False)
def bernoulli(call: Call, _x: Term, probability: Operand, _generator: Any) -> Term:
    if not isinstance(probability, Term) and not 0 <= probability <= 1:
        raise RuntimeError("the probability must be from 0 to 1")
    return _uniform(call) < call.lift(probability, torch.float32)


def _greatest_whole(dtype: torch.dtype) -> int:
    if dtype.is_floating_point:
        return round(2 / torch.finfo(dtype).eps)
    return 1 if dtype == torch.bool else torch.iinfo(dtype).max


def _least_whole(dtype: torch.dtype) -> int:
    if dtype.is_floating_point:
        return -_greatest_whole(dtype)
    return 0 if dtype == torch.bool else torch.iinfo(dtype).min


@rule("random random.to random.from", is_claimed=False)
def whole_numbers(call: Call, *_: Any) -> Term:
    low: int = call.given.get("from", 0)
    end = call.given.get("to")
    high: int = _greatest_whole(call.dtype) + 1 if end is None else end
    if low >= high:
        raise RuntimeError("the range is empty")
    is_within_dtype = _least_whole(call.dtype) <= low and high - 1 <= _greatest_whole(call.dtype)
    if not is_within_dtype or high - low > 2**63:
        raise RefusalError("the range is wider than the dtype, or than 63 bits")
    bits = _bits(call)
    return (bits if high - low == 2**63 else bits.apply("remainder", high - low)) + low


@rule("randperm.generator", is_claimed=False)
def permutation(call: Call, *_: Any) -> Term:
    return _bits(call).apply_for(2, "sort")[1]


@rule("native_dropout")
def dropout(call: Call, x: Term, probability: float, is_training: bool | None) -> list[Term]:
    if is_training is False:
        return [x, call.lift(True, torch.bool)]
    state = call.builder.random_state(x.count)
    return x.apply_for(2, "dropout", state, probability=float(probability))
