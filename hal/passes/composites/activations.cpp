// Activations of the form x * gate(x).
#include <numbers>

#include "hal/operators/families.h"
#include "hal/passes/composites/rules.h"

namespace tenon::hal {
namespace {

constexpr double sqrt_two_over_pi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
constexpr Cubic erf_argument{0, 1 / std::numbers::sqrt2};
constexpr Cubic tanh_argument{0, sqrt_two_over_pi, 0, sqrt_two_over_pi* gelu_cubic};

// x * (1 + f(polynomial)) / 2, where `rest` is what multiplies the sum.
Expr gelu_with_gate(Rewriter& graph, Expr gate, const Product& rest) {
  const auto [term, offset] = as_shifted(graph, gate);
  if (offset == 0 || !is_close(rest.scalar * offset, 0.5, gate.dtype())) {
    return {};
  }
  const auto [curve, amplitude] = as_scaled(graph, term);
  const Node* erf = graph.producer(curve, "erf");
  const Node* function = erf != nullptr ? erf : graph.producer(curve, "tanh");
  if (function == nullptr || amplitude != offset) {
    return {};
  }
  const Cubic& argument = erf != nullptr ? erf_argument : tanh_argument;
  for (size_t index = 0; index < rest.factors.size(); ++index) {
    const Expr x = rest.factors[index];
    if (is_polynomial(graph, graph.input(*function, 0), x, argument)) {
      const std::string approximation = erf != nullptr ? "none" : "tanh";
      const Expr gelu = apply("gelu", {x}, {{"approximation", approximation}});
      return rest.factors.size() == 1 ? gelu : gelu * rest.factors[1 - index];
    }
  }
  return {};
}

// silu(gate) * other. A gate that broadcasts stays apart, so that each silu is computed once.
Expr swiglu(Expr gate, Expr other, Expr result) {
  return has_same_count(gate, result) ? apply("swiglu", {gate, other}) : Expr();
}

// x * sigmoid(x), where `rest` is what multiplies the sigmoid.
Expr silu_of(Rewriter& graph, Expr x, Product rest, Expr result) {
  if (!x || rest.scalar != 1 || !rest.divisors.empty() || !rest.take(graph, x)) {
    return {};
  }
  return rest.factors.empty() ? apply("silu", {x}) : swiglu(x, rest.factors.front(), result);
}

// The x of 1 + exp(-x).
Expr sigmoid_argument(Rewriter& graph, Expr denominator) {
  const auto [power, offset] = as_shifted(graph, denominator);
  const Node* exp = graph.producer(power, "exp");
  if (exp == nullptr || offset != 1) {
    return {};
  }
  const auto [x, sign] = as_scaled(graph, graph.input(*exp, 0));
  return sign == -1 ? x : Expr();
}

Expr activation_with_factor(Rewriter& graph, Expr factor, const Product& rest, Expr result) {
  if (const Node* sigmoid = graph.producer(factor, "sigmoid")) {
    return silu_of(graph, graph.input(*sigmoid, 0), rest, result);
  }
  if (const Node* silu = graph.producer(factor, "silu")) {
    const bool is_plain = rest.scalar == 1 && rest.factors.size() == 1;
    return is_plain && is_used_once(graph, factor)
               ? swiglu(graph.input(*silu, 0), rest.factors.front(), result)
               : Expr();
  }
  return gelu_with_gate(graph, factor, rest);
}

}  // namespace

Expr recognize_activation(Rewriter& graph, const Node& node) {
  if (node.schema->name != "mul" && node.schema->name != "div") {
    return {};
  }
  const Expr result = graph.output(node);
  const Product product = product_of(graph, result);
  // x, its gate and one more. Regrouping several others could overflow where the graph does not.
  if (product.factors.size() + product.divisors.size() > 3) {
    return {};
  }
  if (!product.divisors.empty()) {
    const Expr x = sigmoid_argument(graph, product.divisors.front());
    return silu_of(graph, x, product.without_divisor(0), result);
  }
  for (size_t index = 0; index < product.factors.size(); ++index) {
    const Expr factor = product.factors[index];
    if (const Expr found =
            activation_with_factor(graph, factor, product.without_factor(index), result)) {
      return found;
    }
  }
  return {};
}

}  // namespace tenon::hal
