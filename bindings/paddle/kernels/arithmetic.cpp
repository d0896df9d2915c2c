// Arithmetic on two tensors, or on a tensor and numbers, with its gradients.
#include <cmath>

#include "bindings/paddle/kernels/families.h"
#include "bindings/paddle/kernels/formulas.h"

namespace tenon::paddlepaddle {
namespace {

// An axis other than -1 says where the dimensions of the operand of lower rank start.
Dims shape_beside(const Term& operand, const Term& result, int axis) {
  if (axis == -1 || operand.rank() == result.rank() || operand.rank() == 0) {
    return operand.shape();
  }
  const int64_t missing = result.rank() - axis - operand.rank();
  require(axis >= 0 && missing >= 0, "the operand does not fit at that axis");
  return joined(operand.shape(), Dims(missing, 1));
}

template <Name name>
void binary(const Term& x, const Term& y, Result& out) {
  // One operator rounds once as it is.
  const tn_dtype dtype = out.dtype() == TN_BOOL ? TN_I32 : out.dtype();
  out = x.to(dtype).apply(name.text, {y.to(dtype)});
}

void divide(const Term& x, const Term& y, Result& out) {
  out = lifted(x, out.dtype()) / lifted(y, out.dtype());
}

void remainder(const Term& x, const Term& y, Result& out) {
  out = x.apply("remainder", {y}, {{"rounding", "floor"}});
}

Term floor_quotient(const Term& x, const Term& y) {
  if (!adapter::is_float(x.dtype())) {
    return x.apply("div", {y}, {{"rounding", "floor"}});
  }
  // The rounded quotient may reach an integer that the true one does not.
  const Term rest = x.apply("remainder", {y}, {{"rounding", "truncate"}});
  const Term truncated = ((x - rest) / y).apply("round");
  const Term floored = (rest * y.apply("sign") < 0).select(truncated - 1, truncated);
  return y.equals(y.like(0)).select(x / y, floored);
}

void floor_divide(const Wide& x, const Wide& y, Result& out) {
  out = floor_quotient(x, y);
}

void add_gradient(const Wide& x, const Wide& y, const Wide& dout, int axis, Result& dx,
                  Result& dy) {
  dx = dout.sum_to(shape_beside(x, dout, axis));
  dy = dout.sum_to(shape_beside(y, dout, axis));
}

void subtract_gradient(const Wide& x, const Wide& y, const Wide& dout, int axis, Result& dx,
                       Result& dy) {
  dx = dout.sum_to(shape_beside(x, dout, axis));
  dy = -dout.sum_to(shape_beside(y, dout, axis));
}

// Paddle keeps only the operands that the wanted gradients need.
void multiply_gradient(const Wide& x, const Wide& y, const Wide& dout, int axis, Result& dx,
                       Result& dy) {
  if (dx) {
    dx = (dout * y.reshape(shape_beside(y, dout, axis))).sum_to(shape_beside(x, dout, axis));
  }
  if (dy) {
    dy = (dout * x.reshape(shape_beside(x, dout, axis))).sum_to(shape_beside(y, dout, axis));
  }
}

void divide_gradient(const Wide& x, const Wide& y, const Wide& out, const Wide& dout, int axis,
                     Result& dx, Result& dy) {
  const Term divisor = y.reshape(shape_beside(y, dout, axis)).to(dout.dtype());
  dx = (dout / divisor).sum_to(shape_beside(x, dout, axis));
  if (dy) {
    dy = (-dout * out / divisor).sum_to(divisor.shape());
  }
}

// A tie shares the gradient.
template <Name wins>
void extreme_gradient(const Wide& x, const Wide& y, const Wide& dout, Result& dx, Result& dy) {
  const Term if_tied = zero_unless(x.equals(y), dout / 2);
  dx = x.apply(wins.text, {y}).select(dout, if_tied).sum_to(x.shape());
  dy = y.apply(wins.text, {x}).select(dout, if_tied).sum_to(y.shape());
}

void remainder_gradient(const Wide& x, const Wide& y, const Wide& dout, Result& dx, Result& dy) {
  dx = dout.sum_to(x.shape());
  dy = (-dout * floor_quotient(x, y)).sum_to(y.shape());
}

void powers_gradient(const Wide& x, const Wide& y, const Wide& dout, Result& dx, Result& dy) {
  const Term is_constant = y.equals(y.like(0));
  dx = zero_unless(~is_constant, dout * y * x.apply("pow", {y - 1})).sum_to(x.shape());
  if (dy) {
    const Term is_flat = x.equals(x.like(0)) & (y >= 0);
    dy = zero_unless(~is_flat, dout * x.apply("pow", {y}) * x.apply("log")).sum_to(y.shape());
  }
}

Term raised(const Term& x, double exponent) {
  if (exponent == 1 || exponent == 2) {
    return exponent == 1 ? x : x * x;
  }
  return x.apply("pow", {x.like(exponent)});
}

void power(const Wide& x, Fixed exponent, Result& out) {
  out = raised(x, exponent.real);
}

void power_gradient(const Wide& x, const Wide& dout, Fixed exponent, Result& dx) {
  dx = exponent.real == 0 ? x.filled(0) : dout * raised(x, exponent.real - 1) * exponent.real;
}

void scale(const Term& given, const Number& factor, const Number& bias, bool adds_last,
           Result& out) {
  const Term x = lifted(given, given.dtype());
  const auto scaled = [&](const Term& term) { return factor.is(1) ? term : term * factor.like(x); };
  const auto shifted = [&](const Term& term) { return bias.is(0) ? term : term + bias.like(x); };
  out = adds_last ? shifted(scaled(x)) : scaled(shifted(x));
}

void divide_by_number(const Wide& x, const Number& divisor, Result& out) {
  out = x / divisor.like(x);
}

void increment(const Wide& x, float step, Result& out) {
  out = x + step;
}

// Paddle stands the limits of f32 in for a missing bound, so those of integers must saturate.
Term bound(const Fixed& limit, const Term& x) {
  constexpr double past_i64 = 0x1p63;
  if (x.dtype() == TN_I64 && std::abs(limit.real) < past_i64) {
    return x.builder().integers({limit.integer}, {});
  }
  return x.like(limit.real);
}

void clip(const Term& x, Fixed low, Fixed high, Result& out) {
  require(low.real <= high.real, "max must not be less than min");
  out = x.apply("clamp", {bound(low, x), bound(high, x)});
}

void clip_gradient(const Term& x, const Term& dout, Fixed low, Fixed high, Result& dx) {
  dx = zero_unless((x >= bound(low, x)) & (x <= bound(high, x)), dout);
}

void add_many(const Addends& addends, Result& out) {
  Term total;
  for (const Term& addend : addends) {
    // An empty one is a gradient that does not exist.
    if (addend.count() != 0) {
      total = total ? total + lifted(addend, total.dtype()) : lifted(addend, out.dtype());
    }
  }
  out = total ? total : addends.at(0);
}

void lerp(const Wide& x, const Wide& y, const Wide& weight, Result& out) {
  out = x + weight * (y - x);
}

void lerp_gradient(const Wide& x, const Wide& y, const Wide& weight, const Term& /*out*/,
                   const Wide& dout, Result& dx, Result& dy) {
  dx = (dout * (1 - weight)).sum_to(x.shape());
  dy = (dout * weight).sum_to(y.shape());
}

// In place, Paddle has left the old dtype declared.
void cast(const Term& x, DType dtype, Result& out) {
  out.redefine(x.to(dtype.code));
}

}  // namespace

void add_arithmetic() {
  add<binary<"add">>({"add"});
  add<add_gradient>({"add_grad"});
  add<binary<"sub">>({"subtract"});
  add<subtract_gradient>({"subtract_grad"});
  add<binary<"mul">>({"multiply"});
  add<multiply_gradient>({"multiply_grad"});
  add<divide>({"divide"});
  add<divide_gradient>({"divide_grad"});
  add<floor_divide>({"floor_divide"});
  add<remainder>({"remainder"});
  add<remainder_gradient>({"remainder_grad"});
  add<binary<"maximum">>({"maximum"});
  add<extreme_gradient<"greater">>({"maximum_grad"});
  add<binary<"minimum">>({"minimum"});
  add<extreme_gradient<"less">>({"minimum_grad"});
  add<binary<"pow">>({"elementwise_pow"});
  add<powers_gradient>({"elementwise_pow_grad"});
  add<power>({"pow"});
  add<power_gradient>({"pow_grad"});
  add<scale>({"scale"});
  add<divide_by_number>({"div_scale"});
  add<increment>({"increment"});
  add<clip>({"clip"});
  add<clip_gradient>({"clip_grad"});
  add<add_many>({"add_n"});
  add<lerp>({"lerp"});
  add<lerp_gradient>({"lerp_grad"});
  add<cast>({"cast"});
}

}  // namespace tenon::paddlepaddle
