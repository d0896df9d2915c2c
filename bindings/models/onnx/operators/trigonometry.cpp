// Circular and hyperbolic functions, from the few that Tenon has.
#include <numbers>

#include "bindings/models/onnx/operators/formulas.h"
#include "bindings/models/onnx/operators/operators.h"

namespace tenon::models::onnx {
namespace {

// From here on, adding 1 to a number's square changes nothing even in f64.
constexpr double huge = 1 << 28;

// The angle of the point (x, y), where neither is negative.
Tensor angle(const Tensor& y, const Tensor& x) {
  const Tensor slope = binary("minimum", x, y) / binary("maximum", x, y);
  // A guess within 0.005 for slopes up to 1. Adding the tangent of the error then cubes it.
  constexpr double guess_coefficient = 0.28;
  Tensor result = slope / (slope * slope * guess_coefficient + 1);
  const int refinements = x.dtype() == TN_F64 ? 2 : 1;
  for (int step = 0; step < refinements; ++step) {
    const Tensor cos = unary("cos", result);
    const Tensor sin = unary("sin", result);
    result = result + (slope * cos - sin) / (cos + slope * sin);
  }
  return select(binary("greater", y, x), std::numbers::pi / 2 - result, result);
}

Tensor tangent(const Tensor& x) {
  return unary("sin", x) / unary("cos", x);
}

Tensor arc_tangent(const Tensor& x) {
  return unary("sign", x) * angle(unary("abs", x), x.literal(1));
}

Tensor arc_sine(const Tensor& x) {
  return unary("sign", x) * angle(unary("abs", x), unary("sqrt", (1 - x) * (1 + x)));
}

Tensor arc_cosine(const Tensor& x) {
  return angle(unary("sqrt", 1 - x), unary("sqrt", 1 + x)) * 2;
}

// These two go through half the argument, so that only a result that is too large overflows.
Tensor hyperbolic_sine(const Tensor& x) {
  const Tensor rising = unary("expm1", x * 0.5);
  const Tensor falling = unary("expm1", x * -0.5);
  return (rising - falling) * ((rising + falling) * 0.5 + 1);
}

Tensor hyperbolic_cosine(const Tensor& x) {
  const Tensor root = unary("exp", unary("abs", x) * 0.5);
  return root * 0.5 * root + 0.5 / root / root;
}

// log(1 + excess), or log(2x) where x is so large that the excess may have overflowed.
Tensor area(const Tensor& x, const Tensor& excess) {
  return select(binary("greater", x, huge), unary("log", x) + std::numbers::ln2,
                unary("log1p", excess));
}

Tensor area_sine(const Tensor& x) {
  const Tensor size = unary("abs", x);
  return unary("sign", x) * area(size, size + x * x / (unary("sqrt", x * x + 1) + 1));
}

Tensor area_cosine(const Tensor& x) {
  return area(x, x - 1 + unary("sqrt", x - 1) * unary("sqrt", x + 1));
}

Tensor area_tangent(const Tensor& x) {
  return (unary("log1p", x) - unary("log1p", -x)) * 0.5;
}

struct SpeltOut {
  std::string_view name;
  int64_t since;
  Tensor (*compute)(const Tensor& x);
};

constexpr SpeltOut functions[] = {
    {"Acos", 7, arc_cosine},        {"Acosh", 9, area_cosine},    {"Asin", 7, arc_sine},
    {"Asinh", 9, area_sine},        {"Atan", 7, arc_tangent},     {"Atanh", 9, area_tangent},
    {"Cosh", 9, hyperbolic_cosine}, {"Sinh", 9, hyperbolic_sine}, {"Tan", 7, tangent},
};

}  // namespace

void define_trigonometry(Lowerings& lowerings) {
  for (const SpeltOut& function : functions) {
    const auto lower = [&function](Node& node) {
      const Tensor x = node.input(0);
      node.output(function.compute(widened(x)).cast(x.dtype()));
    };
    lowerings.push_back({function.name, function.since, lower});
  }
}

}  // namespace tenon::models::onnx
