"""Elementary functions and activations. Those that Tenon lacks are formulas over those it has."""

import math
from collections.abc import Callable

import torch

from tenon.torch._table import Call, rule
from tenon.torch._terms import Term

# From here on, 1 is lost beside the square in either float dtype.
_HUGE = 1e8
# From here on, exp(-x) is lost beside exp(x) in either float dtype.
_ONE_SIDED = 40


def _is_negative(x: Term) -> Term:
    """Also of minus zero."""
    return (x < 0) | (1 / x < 0)


def _with_sign_of(magnitude: Term, x: Term) -> Term:
    return _is_negative(x).select(-magnitude, magnitude)


def _angle(ratio: Term) -> Term:
    """The arc tangent from 0 to 1. Two halvings bring it below 0.2, where its series is short."""
    for _ in range(2):
        ratio = ratio / ((ratio * ratio + 1).apply("sqrt") + 1)
    square = ratio * ratio
    terms = 12 if ratio.dtype == torch.float64 else 6
    total = ratio.like(0)
    for index in reversed(range(terms)):
        total = 1 / (2 * index + 1) - total * square
    return total * ratio * 4


def _atan2(y: Term, x: Term) -> Term:
    rise, run = abs(y), abs(x)
    # Two zeros make no angle, and two infinities a diagonal.
    ratio = rise.equals(run).select(
        rise.apply("sign"), rise.apply("minimum", run) / rise.apply("maximum", run)
    )
    angle = _angle(ratio)
    angle = (rise > run).select(math.pi / 2 - angle, angle)
    return _with_sign_of(_is_negative(x).select(math.pi - angle, angle), y)


def _other_leg(x: Term) -> Term:
    return ((1 - x) * (x + 1)).apply("sqrt")


def _half_exp(x: Term) -> Term:
    """exp(|x|) / 2, which is finite a little past where exp is."""
    root = (abs(x) * 0.5).apply("exp")
    return root * 0.5 * root


def _sinh(x: Term) -> Term:
    near_zero = (x.apply("expm1") - (-x).apply("expm1")) * 0.5
    return (abs(x) < _ONE_SIDED).select(near_zero, _with_sign_of(_half_exp(x), x))


def _asinh(x: Term) -> Term:
    size = abs(x)
    square = size * size
    usual = (size + square / ((square + 1).apply("sqrt") + 1)).apply("log1p")
    return _with_sign_of((size > _HUGE).select(size.apply("log") + math.log(2), usual), x)


def _acosh(x: Term) -> Term:
    excess = x - 1
    usual = (excess + excess.apply("sqrt") * (x + 1).apply("sqrt")).apply("log1p")
    return (x > _HUGE).select(x.apply("log") + math.log(2), usual)


def _logarithm(x: Term, base: int) -> Term:
    """Whole for a whole power of the base, since programs round it down."""
    estimate = x.apply("log") / math.log(base)
    whole = estimate.apply("round")
    return x.like(base).apply("pow", whole).equals(x).select(whole, estimate)


_FORMULAS: dict[str, Callable[[Term], Term]] = {
    "reciprocal": lambda x: 1 / x,
    "exp2": lambda x: x.like(2).apply("pow", x),
    "log2": lambda x: _logarithm(x, 2),
    "log10": lambda x: _logarithm(x, 10),
    "tan": lambda x: x.apply("sin") / x.apply("cos"),
    "asin": lambda x: _atan2(x, _other_leg(x)),
    "acos": lambda x: _atan2(_other_leg(x), x),
    "atan": lambda x: _atan2(x, x.like(1)),
    "sinh": _sinh,
    "cosh": lambda x: _half_exp(x) + (-abs(x)).apply("exp") * 0.5,
    "asinh": _asinh,
    "acosh": _acosh,
    "atanh": lambda x: _with_sign_of((abs(x) * 2 / (1 - abs(x))).apply("log1p") * 0.5, x),
}


@rule(" ".join(_FORMULAS))
def formula(call: Call, x: Term) -> Term:
    return _FORMULAS[call.name](call.lift(x))


@rule("atan2")
def atan2(call: Call, y: Term, x: Term) -> Term:
    return _atan2(call.lift(y), call.lift(x))


@rule("hypot")
def hypot(call: Call, a: Term, b: Term) -> Term:
    a, b = abs(call.lift(a)), abs(call.lift(b))
    longer = a.apply("maximum", b)
    ratio = longer.equals(0).select(longer, a.apply("minimum", b) / longer)
    has_infinity = a.equals(math.inf) | b.equals(math.inf)
    return has_infinity.select(math.inf, longer * (ratio * ratio + 1).apply("sqrt"))


@rule("sqrt rsqrt exp expm1 log log1p sin cos tanh erf sigmoid silu")
def same_name(call: Call, x: Term) -> Term:
    return x.to(call.dtype).apply(call.name)


@rule("relu")
def relu(call: Call, x: Term) -> Term:
    return x.apply("relu") if x.dtype.is_signed else x


@rule("gelu")
def gelu(call: Call, x: Term, approximation: str) -> Term:
    return x.apply("gelu", approximation=approximation)


@rule("gelu_backward")
def gelu_backward(call: Call, gradient: Term, x: Term, approximation: str) -> Term:
    x, gradient = x.to(call.dtype), gradient.to(call.dtype)
    return x.apply("gelu_backward", gradient, approximation=approximation)


@rule("silu_backward sigmoid_backward tanh_backward")
def activation_backward(call: Call, gradient: Term, saved: Term) -> Term:
    return saved.to(call.dtype).apply(call.name, gradient.to(call.dtype))


@rule("threshold_backward")
def threshold_backward(call: Call, gradient: Term, x: Term, threshold: float) -> Term:
    x, gradient = x.to(call.dtype), gradient.to(call.dtype)
    if threshold == 0 and call.dtype.is_floating_point:
        return x.apply("relu_backward", gradient)
    return (x <= threshold).select(0, gradient)
