// Mathematical functions of one tensor, with their gradients.
#include <cmath>
#include <numbers>

#include "bindings/paddle/kernels/families.h"
#include "bindings/paddle/kernels/formulas.h"

namespace tenon::paddlepaddle {
namespace {

// Of an integer, the result is a float.
template <Name name>
void real_function(const Term& x, Result& out) {
  out.redefine(as_real(x).apply(name.text));
}

template <Name name>
void exact_function(const Term& x, Result& out) {
  out = x.apply(name.text);
}

template <Name name>
void rounding(const Term& x, Result& out) {
  out = adapter::is_float(x.dtype()) ? x.apply(name.text) : x;
}

void round_to(const Wide& x, int decimals, Result& out) {
  if (decimals == 0 || (decimals > 0 && !adapter::is_float(x.dtype()))) {
    rounding<"round">(x, out);
    return;
  }
  const double shift = std::pow(10.0, std::abs(decimals));
  const Term real = as_real(x);
  const Term rounded =
      decimals > 0 ? (real * shift).apply("round") / shift : (real / shift).apply("round") * shift;
  out = rounded.to(out.dtype());
}

void truncate(const Term& x, Result& out) {
  out = adapter::is_float(x.dtype()) ? (x < 0).select(x.apply("ceil"), x.apply("floor")) : x;
}

void no_gradient(const Term& dout, Result& dx) {
  dx = dout.builder().literal(0, dout.dtype()).broadcast(dout.shape());
}

void square(const Term& x, Result& out) {
  out = x * x;
}

void reciprocal(const Term& x, Result& out) {
  out.redefine(1 / as_real(x));
}

template <int base>
void logarithm(const Term& x, Result& out) {
  const Term real = as_real(x);
  out.redefine((real.widened().apply("log") / std::log(base)).to(real.dtype()));
}

void tangent(const Wide& x, Result& out) {
  out = x.apply("sin") / x.apply("cos");
}

// `slope` is the derivative, given what Paddle saved: x, or for some functions the result.
template <auto slope>
void chain(const Wide& saved, const Wide& dout, Result& dx) {
  dx = dout * slope(saved);
}

Term erf_slope(const Term& x) {
  return (-x * x).apply("exp") * (2 * std::numbers::inv_sqrtpi);
}

}  // namespace

void add_functions() {
  add<exact_function<"abs">>({"abs"});
  add<chain<[](const Term& x) { return x.apply("sign"); }>>({"abs_grad"});
  add<exact_function<"sign">>({"sign"});
  add<rounding<"floor">>({"floor"});
  add<rounding<"ceil">>({"ceil"});
  add<round_to>({"round"});
  add<truncate>({"trunc"});
  add<no_gradient>({"floor_grad", "ceil_grad", "round_grad", "trunc_grad"});
  add<square>({"square"});
  add<chain<[](const Term& x) { return x * 2; }>>({"square_grad"});
  add<reciprocal>({"reciprocal"});
  add<chain<[](const Term& y) { return -y * y; }>>({"reciprocal_grad"});
  add<real_function<"sqrt">>({"sqrt"});
  add<chain<[](const Term& y) { return 0.5 / y; }>>({"sqrt_grad"});
  add<real_function<"rsqrt">>({"rsqrt"});
  add<chain<[](const Term& y) { return y * y * y * -0.5; }>>({"rsqrt_grad"});
  add<real_function<"exp">>({"exp"});
  add<chain<[](const Term& y) { return y; }>>({"exp_grad"});
  add<real_function<"expm1">>({"expm1"});
  add<chain<[](const Term& y) { return y + 1; }>>({"expm1_grad"});
  add<real_function<"log">>({"log"});
  add<chain<[](const Term& x) { return 1 / x; }>>({"log_grad"});
  add<real_function<"log1p">>({"log1p"});
  add<chain<[](const Term& x) { return 1 / (x + 1); }>>({"log1p_grad"});
  add<logarithm<2>>({"log2"});
  add<chain<[](const Term& x) { return std::numbers::log2e / x; }>>({"log2_grad"});
  add<logarithm<10>>({"log10"});
  add<chain<[](const Term& x) { return std::numbers::log10e / x; }>>({"log10_grad"});
  add<real_function<"sin">>({"sin"});
  add<chain<[](const Term& x) { return x.apply("cos"); }>>({"sin_grad"});
  add<real_function<"cos">>({"cos"});
  add<chain<[](const Term& x) { return -x.apply("sin"); }>>({"cos_grad"});
  add<tangent>({"tan"});
  add<chain<[](const Term& x) { return 1 / (x.apply("cos") * x.apply("cos")); }>>({"tan_grad"});
  add<real_function<"erf">>({"erf"});
  add<chain<erf_slope>>({"erf_grad"});
}

}  // namespace tenon::paddlepaddle
