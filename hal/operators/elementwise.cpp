#include <numbers>

#include "hal/operators/families.h"

namespace tenon::hal {
namespace {

Shapes infer_elementwise(Inference& node) {
  Shape result;
  for (size_t input = 0; input < node.input_count(); ++input) {
    if (node.has(input)) {
      result = node.broadcast(result, node.shape(input));
    }
  }
  for (size_t input = 0; input < node.input_count(); ++input) {
    if (node.has(input)) {
      node.broadcast_input(input, result);
    }
  }
  return {result};
}

// x times sigmoid(gate), in a form where a huge gate of either sign gives no NaN.
Expr gated(Expr x, Expr gate) {
  return x / (apply("exp", {apply("neg", {gate})}) + 1);
}

void expand_gelu(Builder& builder) {
  const Expr x = builder.input(0).widened();
  if (builder.node().text("approximation") == "tanh") {
    // (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel for negative u.
    constexpr double two_sqrt_two_over_pi = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
    builder.output(gated(x, x * (x * x * gelu_cubic + 1) * two_sqrt_two_over_pi));
  } else {
    builder.output(x * 0.5 * (apply("erf", {x * (1 / std::numbers::sqrt2)}) + 1));
  }
}

}  // namespace

void define_elementwise(Definitions& definitions) {
  definitions.shape_rules["elementwise"] = infer_elementwise;
  definitions.shape_rules["same"] = [](Inference& node) { return Shapes{node.shape(0)}; };

  definitions.expansions["gelu"] = expand_gelu;
  definitions.expansions["relu"] = [](Builder& builder) {
    const Expr x = builder.input(0);
    builder.output(apply("maximum", {x, x.literal(0)}));
  };
  definitions.expansions["sigmoid"] = [](Builder& builder) {
    const Expr x = builder.input(0).widened();
    builder.output(gated(x.literal(1), x));
  };
  definitions.expansions["silu"] = [](Builder& builder) {
    const Expr x = builder.input(0).widened();
    builder.output(gated(x, x));
  };
  definitions.expansions["swiglu"] = [](Builder& builder) {
    builder.output(apply("silu", {builder.input(0).widened()}) * builder.input(1).widened());
  };
  definitions.expansions["clamp"] = [](Builder& builder) {
    const Expr raised = apply("maximum", {builder.input(0), builder.input(1)});
    builder.output(apply("minimum", {raised, builder.input(2)}));
  };
}

}  // namespace tenon::hal
