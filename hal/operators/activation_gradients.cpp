// The gradients of the activations and of softmax.
#include <numbers>

#include "hal/operators/families.h"

namespace tenon::hal {
namespace {

// Past this, each derivative here is 0 or 1 even in f64. Stopping there keeps x from overflowing,
// and from meeting a zero as an infinity.
constexpr double saturation = 1000;

Expr bounded_input(Builder& builder) {
  const Expr x = builder.input(0).widened();
  return apply("clamp", {x, x.literal(-saturation), x.literal(saturation)});
}

Expr gradient_of(Builder& builder) {
  return builder.input(1).widened();
}

// The derivative of x * sigmoid(gate), where `scaled_slope` is x times the derivative of gate.
Expr gated_derivative(Expr gate, Expr scaled_slope) {
  // 1 - sigmoid(gate) would cancel.
  const Expr complement = apply("sigmoid", {apply("neg", {gate})});
  return apply("sigmoid", {gate}) * (scaled_slope * complement + 1);
}

void expand_gelu_backward(Builder& builder) {
  using std::numbers::inv_sqrtpi;
  using std::numbers::sqrt2;
  const Expr x = bounded_input(builder);
  const Expr square = x * x;
  if (builder.node().text("approximation") == "tanh") {
    const Expr linear = x * (2 * sqrt2 * inv_sqrtpi);
    builder.output(gradient_of(builder) *
                   gated_derivative(linear * (square * gelu_cubic + 1),
                                    linear * (square * (3 * gelu_cubic) + 1)));
  } else {
    const Expr probability = (apply("erf", {x * (1 / sqrt2)}) + 1) * 0.5;
    const Expr density = apply("exp", {square * -0.5}) * (inv_sqrtpi / sqrt2);
    builder.output(gradient_of(builder) * (probability + x * density));
  }
}

void expand_softmax_backward(Builder& builder) {
  const Expr y = builder.input(0).widened();
  const Expr gradient = gradient_of(builder);
  const Expr total = (gradient * y).reduce("reduce_sum", builder.node().integer("axis"));
  builder.output(y * (gradient - total));
}

void expand_log_softmax_backward(Builder& builder) {
  const Expr gradient = gradient_of(builder);
  const Expr total = gradient.reduce("reduce_sum", builder.node().integer("axis"));
  builder.output(gradient - apply("exp", {builder.input(0).widened()}) * total);
}

}  // namespace

void define_activation_gradients(Definitions& definitions) {
  definitions.shape_rules["same_shapes"] = [](Inference& node) {
    node.require(node.shape(0) == node.shape(1), "the shapes differ");
    return Shapes{node.shape(0)};
  };
  definitions.expansions["softmax_backward"] = expand_softmax_backward;
  definitions.expansions["log_softmax_backward"] = expand_log_softmax_backward;
  definitions.expansions["gelu_backward"] = expand_gelu_backward;
  definitions.expansions["relu_backward"] = [](Builder& builder) {
    const Expr x = builder.input(0);
    const Expr zero = x.literal(0);
    builder.output(apply("select", {apply("less_equal", {x, zero}), zero, builder.input(1)}));
  };
  definitions.expansions["silu_backward"] = [](Builder& builder) {
    const Expr x = bounded_input(builder);
    builder.output(gradient_of(builder) * gated_derivative(x, x));
  };
  definitions.expansions["sigmoid_backward"] = [](Builder& builder) {
    const Expr y = builder.input(0).widened();
    builder.output(gradient_of(builder) * (y * (y.literal(1) - y)));
  };
  definitions.expansions["tanh_backward"] = [](Builder& builder) {
    const Expr y = builder.input(0).widened();
    // 1 - y * y would cancel near 1.
    builder.output(gradient_of(builder) * ((y.literal(1) - y) * (y + 1)));
  };
}

}  // namespace tenon::hal
