// Operators that divide by a statistic of a row: the norms, and softmax.
#include <cmath>

#include "hal/passes/composites/rules.h"

namespace tenon::hal {
namespace {

struct Reduction {
  Expr x;
  std::vector<int64_t> axes;

  bool is_over(Rewriter& graph, Expr value, const std::vector<int64_t>& wanted) const {
    return is_same(graph, x, value) && axes == wanted;
  }
};

// The reduction that gives `reduced`, if in the shape of `used` it lines up with its own input.
std::optional<Reduction> reduction_of(Rewriter& graph, Expr reduced, std::string_view name,
                                      Expr used) {
  const Node* node = graph.producer(without_reshapes(graph, reduced), name);
  if (node == nullptr) {
    return std::nullopt;
  }
  Reduction reduction{graph.input(*node, 0), node->integers("axes")};
  Shape kept = reduction.x.shape();
  for (const int64_t axis : reduction.axes) {
    kept[axis] = 1;
  }
  if (reduction.axes.empty() || !is_aligned(used.shape(), kept)) {
    return std::nullopt;
  }
  return reduction;
}

Dim reduced_count(const Reduction& reduction) {
  Dim count = 1;
  for (const int64_t axis : reduction.axes) {
    count = count * reduction.x.dim(axis);
  }
  return count;
}

std::optional<Reduction> mean_of(Rewriter& graph, Expr value) {
  const auto [reduced, scale] = as_scaled(graph, without_reshapes(graph, value));
  if (scale == 1) {
    return reduction_of(graph, reduced, "reduce_mean", value);
  }
  std::optional<Reduction> sum = reduction_of(graph, reduced, "reduce_sum", value);
  const Dim count = sum ? reduced_count(*sum) : 0;
  const bool is_mean =
      count.is_static() && is_close(scale * static_cast<double>(count.value()), 1, value.dtype());
  return is_mean ? sum : std::nullopt;
}

// The x of x - statistic, with that statistic.
std::pair<Expr, Expr> as_difference(Rewriter& graph, Expr value) {
  const Node* sub = graph.producer(value, "sub");
  return sub != nullptr ? std::pair(graph.input(*sub, 0), graph.input(*sub, 1))
                        : std::pair<Expr, Expr>();
}

// sqrt(mean(x^2) + epsilon), over the last axes of x.
struct RootMeanSquare : Reduction {
  double epsilon;
};

// `exponent` is 0.5 for the root itself, and -0.5 for its reciprocal.
std::optional<RootMeanSquare> root_mean_square_of(Rewriter& graph, Expr value, double exponent) {
  const Node* root = graph.producer(value, exponent > 0 ? "sqrt" : "rsqrt");
  if (const Node* pow = graph.producer(value, "pow");
      pow != nullptr && uniform_number(graph, graph.input(*pow, 1)) == exponent) {
    root = pow;
  }
  if (root == nullptr) {
    return std::nullopt;
  }
  const auto [variance, epsilon] = as_shifted(graph, graph.input(*root, 0));
  const std::optional<Reduction> mean = mean_of(graph, variance);
  const Node* square = mean ? graph.producer(mean->x, "mul") : nullptr;
  if (square == nullptr || square->inputs[0] != square->inputs[1] || !std::isfinite(epsilon) ||
      epsilon < 0 || mean->axes.front() + std::ssize(mean->axes) != mean->x.rank()) {
    return std::nullopt;
  }
  return RootMeanSquare{{graph.input(*square, 0), mean->axes}, epsilon};
}

// Removes the division by a root mean square from a product.
std::optional<RootMeanSquare> take_root(Rewriter& graph, Product& product) {
  for (size_t index = 0; index < product.divisors.size(); ++index) {
    if (auto root = root_mean_square_of(graph, product.divisors[index], 0.5)) {
      product = product.without_divisor(index);
      return root;
    }
  }
  for (size_t index = 0; index < product.factors.size(); ++index) {
    if (auto root = root_mean_square_of(graph, product.factors[index], -0.5)) {
      product = product.without_factor(index);
      return root;
    }
  }
  return std::nullopt;
}

// The inputs of both norms.
enum NormInput : uint8_t { norm_weight = 1, norm_bias };

// The norm that gives `value`, with one more input, if it has such an input still to apply.
Expr with_input(Rewriter& graph, Expr value, NormInput position, Expr operand) {
  const Node* norm = graph.producer(value, "layer_norm");
  if (norm == nullptr && position == norm_weight) {
    norm = graph.producer(value, "rms_norm");
  }
  if (norm == nullptr || !is_used_once(graph, value)) {
    return {};
  }
  std::vector<Expr> inputs;
  for (size_t index = 0; index < norm->inputs.size(); ++index) {
    inputs.push_back(graph.input(*norm, index));
    if (index >= position && inputs.back()) {
      return {};
    }
  }
  inputs[position] = as_vector_along(operand, value.shape(), value.rank() - 1);
  return inputs[position] ? graph.repeat(*norm, inputs) : Expr();
}

Expr absorb_operand(Rewriter& graph, const Node& node, NormInput position) {
  for (const auto& [value, operand] : either_order(graph, node)) {
    if (const Expr norm = with_input(graph, value, position, operand)) {
      return norm;
    }
  }
  return {};
}

// root.x / root * rest. A layer norm is the RMS norm of the distance from the mean.
Expr normalize(Rewriter& graph, const RootMeanSquare& root, const Product& rest) {
  if (rest.scalar != 1 || !rest.divisors.empty() || rest.factors.size() > 1) {
    return {};
  }
  const auto [uncentred, centre] = as_difference(graph, root.x);
  const std::optional<Reduction> mean = centre ? mean_of(graph, centre) : std::nullopt;
  const bool is_centred =
      mean && mean->is_over(graph, uncentred, root.axes) && mean->x.rank() == root.x.rank();

  const Expr x = is_centred ? mean->x : root.x;
  Shape merged = x.shape();
  merged.resize(root.axes.front());
  merged.push_back(reduced_count(root));
  const Expr norm = reshaped(apply(is_centred ? "layer_norm" : "rms_norm", {reshaped(x, merged)},
                                   {{"epsilon", root.epsilon}}),
                             x.shape());
  if (rest.factors.empty()) {
    return norm;
  }
  const Expr weighted = with_input(graph, norm, norm_weight, rest.factors.front());
  return weighted ? weighted : norm * rest.factors.front();
}

Expr norm_from_product(Rewriter& graph, Expr value) {
  Product product = product_of(graph, value);
  const std::optional<RootMeanSquare> root = take_root(graph, product);
  return root && product.take(graph, root->x) ? normalize(graph, *root, product) : Expr();
}

// x * gain + (bias - mean * gain), where gain is weight over the deviation.
Expr norm_from_gain(Rewriter& graph, Expr scaled, Expr offset) {
  const auto [shift, scaled_mean] = as_difference(graph, offset);
  const Node* mul = graph.producer(scaled, "mul");
  if (!shift || mul == nullptr) {
    return {};
  }
  for (const auto& [x, gain] : either_order(graph, *mul)) {
    Product product = product_of(graph, gain);
    const std::optional<RootMeanSquare> root = take_root(graph, product);
    const Expr mean = other_factor(graph, scaled_mean, gain);
    if (!root || !mean) {
      continue;
    }
    const auto [uncentred, centre] = as_difference(graph, root->x);
    const Expr norm = is_same(graph, uncentred, x) && is_same(graph, centre, mean)
                          ? normalize(graph, *root, product)
                          : Expr();
    if (norm) {
      const Expr shifted = with_input(graph, norm, norm_bias, shift);
      return shifted ? shifted : norm + shift;
    }
  }
  return {};
}

}  // namespace

Expr recognize_norm(Rewriter& graph, const Node& node) {
  const std::string& name = node.schema->name;
  if (name == "mul" || name == "div") {
    const Expr weighted = name == "mul" ? absorb_operand(graph, node, norm_weight) : Expr();
    return weighted ? weighted : norm_from_product(graph, graph.output(node));
  }
  if (name != "add") {
    return {};
  }
  for (const auto& [scaled, offset] : either_order(graph, node)) {
    if (const Expr norm = norm_from_gain(graph, scaled, offset)) {
      return norm;
    }
  }
  return absorb_operand(graph, node, norm_bias);
}

// The maximum must have been subtracted: without that, a large x gives a NaN that softmax does not.
Expr recognize_softmax(Rewriter& graph, const Node& node) {
  if (node.schema->name != "mul" && node.schema->name != "div") {
    return {};
  }
  const Product product = product_of(graph, graph.output(node));
  if (product.scalar != 1 || product.factors.size() != 1 || product.divisors.size() != 1) {
    return {};
  }
  const Expr powers = product.factors.front();
  const Expr total = product.divisors.front();
  const Node* exp = graph.producer(powers, "exp");
  if (exp == nullptr) {
    return {};
  }
  const auto [x, greatest] = as_difference(graph, graph.input(*exp, 0));
  const std::optional<Reduction> maximum =
      x ? reduction_of(graph, greatest, "reduce_max", greatest) : std::nullopt;
  const std::optional<Reduction> sum = reduction_of(graph, total, "reduce_sum", total);
  if (!maximum || !sum || sum->axes.size() != 1 || !is_same(graph, sum->x, powers) ||
      !maximum->is_over(graph, x, sum->axes) || maximum->x.rank() != sum->x.rank()) {
    return {};
  }
  return apply("softmax", {maximum->x}, {{"axis", Dim(sum->axes.front())}});
}

}  // namespace tenon::hal
