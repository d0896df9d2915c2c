"""Elementwise arithmetic, comparisons and choices."""

import torch

from tenon.torch._table import Call, rule
from tenon.torch._terms import Operand, Term

_COMPARISONS = {
    "eq": "equal",
    "ne": "not_equal",
    "lt": "less",
    "le": "less_equal",
    "gt": "greater",
    "ge": "greater_equal",
}
_SHIFTS = {
    "bitwise_left_shift": "shift_left",
    "__lshift__": "shift_left",
    "bitwise_right_shift": "shift_right",
    "__rshift__": "shift_right",
}


def _scaled(call: Call, x: Operand, factor: Operand) -> Term:
    if not isinstance(factor, Term) and factor == 1:
        return call.lift(x)
    return call.lift(x) * call.lift(factor)


@rule("add.Tensor add.Scalar sub.Tensor sub.Scalar", operands="self other alpha")
def add(call: Call, a: Operand, b: Operand, alpha: Operand) -> Term:
    return call.lift(a).apply(call.name, _scaled(call, b, alpha))


@rule("mul.Tensor mul.Scalar", operands="self other")
def mul(call: Call, a: Operand, b: Operand) -> Term:
    return call.lift(a) * call.lift(b)


def _truncated(x: Term) -> Term:
    return (x < 0).select(x.apply("ceil"), x.apply("floor"))


def _floor_quotient(a: Term, b: Term) -> Term:
    """The floor of the exact quotient, which the rounded one may be past."""
    quotient = (a - a.apply("remainder", b, rounding="floor")) / b
    rounded = (quotient + 0.5).apply("floor")
    # An infinite b leaves an infinite remainder, if the signs differ.
    beside_infinity = a * 0 - a.like((a * b.apply("sign")) < 0)
    return b.equals(0).select(a / b, abs(b).equals(torch.inf).select(beside_infinity, rounded))


@rule("div.Tensor div.Scalar div.Tensor_mode div.Scalar_mode", operands="self other")
def div(call: Call, a: Operand, b: Operand, rounding: str | None = None) -> Term:
    a, b = call.lift(a), call.lift(b)
    if not call.dtype.is_floating_point:
        return a.apply("div", b, rounding="floor" if rounding == "floor" else "truncate")
    if rounding == "floor":
        return _floor_quotient(a, b)
    return _truncated(a / b) if rounding == "trunc" else a / b


@rule("floor_divide floor_divide.Scalar", operands="self other")
def floor_divide(call: Call, a: Operand, b: Operand) -> Term:
    return div(call, a, b, "floor")


@rule(
    "remainder.Tensor remainder.Scalar remainder.Scalar_Tensor fmod.Tensor fmod.Scalar",
    operands="self other",
)
def remainder(call: Call, a: Operand, b: Operand) -> Term:
    rounding = "truncate" if call.name == "fmod" else "floor"
    return call.lift(a).apply("remainder", call.lift(b), rounding=rounding)


@rule("pow.Tensor_Tensor pow.Tensor_Scalar")
@rule("pow.Scalar", operands="self")
def power(call: Call, base: Operand, exponent: Operand) -> Term:
    base = call.lift(base)
    if not isinstance(exponent, Term):
        if exponent < 0 and not call.dtype.is_floating_point:
            raise RuntimeError("Integers to negative integer powers are not allowed.")
        if abs(exponent) == 0.5:
            return base.apply("sqrt" if exponent > 0 else "rsqrt")
        if exponent == -1:
            return 1 / base
    return base.apply("pow", call.lift(exponent))


@rule("addcmul addcdiv", operands="value")
def add_product(call: Call, x: Term, a: Term, b: Term, value: Operand) -> Term:
    operation = call.name.removeprefix("addc")
    return call.lift(x) + _scaled(call, a, value).apply(operation, call.lift(b))


@rule("lerp.Scalar lerp.Tensor", operands="weight")
def lerp(call: Call, start: Term, end: Term, weight: Operand) -> Term:
    """From the nearer end, so that both ends are exact."""
    start, end, weight = call.lift(start), call.lift(end), call.lift(weight)
    is_near_start = abs(weight) < 0.5
    nearer_end = is_near_start.select(start, end)
    return nearer_end + is_near_start.select(weight, weight - 1) * (end - start)


@rule("neg")
def neg(call: Call, x: Term) -> Term:
    return -x


@rule("abs")
def magnitude(call: Call, x: Term) -> Term:
    return abs(x)


@rule("sign sgn")
def sign(call: Call, x: Term) -> Term:
    """PyTorch gives 0 for NaN."""
    return call.lift(x > 0) - call.lift(x < 0)


@rule("floor ceil round trunc")
def to_whole(call: Call, x: Term) -> Term:
    if not x.dtype.is_floating_point:
        return x
    return _truncated(x) if call.name == "trunc" else x.apply(call.name)


@rule("round.decimals")
def round_decimals(call: Call, x: Term, decimals: int) -> Term:
    scale = 10.0 ** abs(decimals)
    if decimals < 0:
        return (call.lift(x) / scale).apply("round") * scale
    return (call.lift(x) * scale).apply("round") / scale


@rule("maximum minimum")
@rule(
    "bitwise_and.Tensor bitwise_and.Scalar bitwise_or.Tensor bitwise_or.Scalar bitwise_xor.Tensor "
    "bitwise_xor.Scalar bitwise_left_shift.Tensor bitwise_right_shift.Tensor __lshift__.Tensor "
    "__lshift__.Scalar __rshift__.Tensor __rshift__.Scalar",
    operands="self other",
)
def exact_binary(call: Call, a: Operand, b: Operand) -> Term:
    name = _SHIFTS.get(call.name, call.name)
    return call.lift(a, call.dtype).apply(name, call.lift(b, call.dtype))


@rule("fmax fmin")
def extreme_number(call: Call, a: Term, b: Term) -> Term:
    """A NaN loses to any number."""
    a, b = call.lift(a), call.lift(b)
    wins = a >= b if call.name == "fmax" else a <= b
    return (wins | ~b.equals(b)).select(a, b)


@rule("bitwise_not")
def bitwise_not(call: Call, x: Term) -> Term:
    return ~x


@rule("logical_not")
def logical_not(call: Call, x: Term) -> Term:
    return ~x.to(torch.bool)


@rule("logical_and logical_or logical_xor")
def logical(call: Call, a: Term, b: Term) -> Term:
    return a.to(torch.bool).apply(call.name.replace("logical", "bitwise"), b.to(torch.bool))


@rule(" ".join(f"{name}.Tensor {name}.Scalar" for name in _COMPARISONS), operands="self other")
def compare(call: Call, a: Operand, b: Operand) -> Term:
    dtype = torch.result_type(call.given["self"], call.given["other"])
    return call.lift(a, dtype).apply(_COMPARISONS[call.name], call.lift(b, dtype))


@rule("isnan")
def is_nan(call: Call, x: Term) -> Term:
    return x.apply("is_nan") if x.dtype.is_floating_point else call.lift(False)


@rule("where.ScalarSelf where.ScalarOther where.Scalar", is_claimed=False)
@rule("where.self")
def where(call: Call, condition: Term, a: Operand, b: Operand) -> Term:
    return condition.to(torch.bool).select(call.lift(a, call.dtype), call.lift(b, call.dtype))


@rule("masked_fill.Scalar masked_fill.Tensor", operands="value")
def masked_fill(call: Call, x: Term, mask: Term, value: Operand) -> Term:
    return mask.select(call.filler(value), x)


@rule("clamp clamp.Tensor clamp_min clamp_min.Tensor", operands="min max")
def clamp(call: Call, x: Term, low: "Operand | None", high: "Operand | None" = None) -> Term:
    # A bound may lie outside the range of a small integer.
    x = call.lift(x) if call.dtype.is_floating_point else x.to(torch.int64)
    if low is not None:
        x = x.apply("maximum", x.like(low))
    return x if high is None else x.apply("minimum", x.like(high))


@rule("clamp_max clamp_max.Tensor", operands="max")
def clamp_max(call: Call, x: Term, high: Operand) -> Term:
    return clamp(call, x, None, high)
