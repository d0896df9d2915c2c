// The pass that moves a bias, a residual and an activation into the product that they follow.
#include <algorithm>

#include "hal/base/dtype.h"
#include "hal/operators/epilogue.h"
#include "hal/passes/composites/algebra.h"
#include "hal/passes/passes.h"

namespace tenon::hal {
namespace {

// A bias, a residual, and a reshape before and after each.
constexpr int most_epilogue_steps = 5;

// The inputs of linear and of fused_convolution, which matmul and convolution begin with too.
enum Input : uint8_t { data, weight, bias, addend };

struct Activation {
  Expr x;
  std::string name = "none";
  size_t uses_of_x = 1;  // by the nodes that spell it out
  std::optional<double> slope;
};

// select(x < 0, x * slope, x)
std::optional<Activation> leaky_relu_of(Rewriter& graph, const Node& select) {
  const Expr condition = graph.input(select, 0);
  const Expr below_zero = graph.input(select, 1);
  const Expr x = graph.input(select, 2);
  const Node* less = graph.producer(condition, "less");
  const std::optional<double> slope = uniform_number(graph, other_factor(graph, below_zero, x));
  if (less == nullptr || !slope || less->inputs[0] != x.id() ||
      uniform_number(graph, graph.input(*less, 1)) != 0 || !is_used_once(graph, condition) ||
      !is_used_once(graph, below_zero)) {
    return std::nullopt;
  }
  return Activation{x, "leaky_relu", 3, slope};
}

// The upper limit of a clamp whose lower one is 0.
std::optional<double> ceiling_of(Rewriter& graph, const Node& clamp) {
  return uniform_number(graph, graph.input(clamp, 1)) == 0
             ? uniform_number(graph, graph.input(clamp, 2))
             : std::nullopt;
}

// x * clamp(x / 6 + 0.5, 0, 1), or the same with the division outside: x * clamp(x + 3, 0, 6) / 6.
std::optional<Activation> hard_swish_of(Rewriter& graph, Expr value) {
  const Product product = product_of(graph, value);
  if (product.factors.size() != 2 || !product.divisors.empty()) {
    return std::nullopt;
  }
  for (const size_t side : {0, 1}) {
    const Expr x = product.factors[side];
    const Expr gate = product.factors[1 - side];
    const Node* clamp = graph.producer(gate, "clamp");
    const double ceiling = clamp != nullptr ? ceiling_of(graph, *clamp).value_or(0) : 0;
    if (ceiling > 0 && is_used_once(graph, gate) &&
        is_close(product.scalar * ceiling, 1, x.dtype()) &&
        is_polynomial(graph, graph.input(*clamp, 0), x, {ceiling / 2, ceiling / 6})) {
      return Activation{x, "hard_swish", 2};
    }
  }
  return std::nullopt;
}

std::optional<Activation> activation_of(Rewriter& graph, const Node& node) {
  const std::string& name = node.schema->name;
  if (name == "relu" || name == "silu" || name == "sigmoid" || name == "tanh") {
    return Activation{graph.input(node, 0), name};
  }
  if (name == "gelu") {
    const bool is_exact = node.text("approximation") == "none";
    return Activation{graph.input(node, 0), is_exact ? "gelu" : "gelu_tanh"};
  }
  if (name == "clamp" && ceiling_of(graph, node) == 6) {
    return Activation{graph.input(node, 0), "relu6"};
  }
  if (name == "maximum") {
    for (const auto& [x, floor] : either_order(graph, node)) {
      if (uniform_number(graph, floor) == 0) {
        return Activation{x, "relu"};
      }
    }
  }
  if (name == "select") {
    return leaky_relu_of(graph, node);
  }
  return name == "mul" || name == "div" ? hard_swish_of(graph, graph.output(node)) : std::nullopt;
}

// A product, with the terms that are added to it.
struct Sum {
  const Node* product;
  bool is_convolution;
  std::vector<Expr> inputs;
};

std::optional<Sum> sum_of_product(Rewriter& graph, const Node& node) {
  const std::string& name = node.schema->name;
  const bool is_open =
      name == "linear" || name == "fused_convolution"
          ? node.text("activation") == "none"
          : name == "convolution" || (name == "matmul" && graph.input(node, weight).rank() == 2);
  if (!is_open) {
    return std::nullopt;
  }
  Sum sum{&node, name.ends_with("convolution"), std::vector<Expr>(addend + 1)};
  for (size_t index = 0; index < node.inputs.size(); ++index) {
    sum.inputs[index] = graph.input(node, index);
  }
  return sum;
}

// `total` is the result of the addition, in which the product may have been reshaped.
bool add_term(Rewriter& graph, Sum& sum, Expr term, Expr total) {
  const Shape product = graph.output(*sum.product).shape();
  const Shape shape = total.shape();
  const bool keeps_channels =
      sum.is_convolution ? shape == product : !shape.empty() && shape.back() == product.back();
  if (!keeps_channels) {
    return false;
  }
  const Expr vector = as_vector_along(term, shape, sum.is_convolution ? 1 : shape.size() - 1);
  if (vector && !sum.inputs[bias]) {
    sum.inputs[bias] = vector;
    return true;
  }
  if (sum.inputs[addend] || !has_same_count(term, total)) {
    return false;
  }
  sum.inputs[addend] = reshaped(term, product);
  return true;
}

// Nothing if something else needs a part of the value, since the product would be computed twice.
std::optional<Sum> sum_of(Rewriter& graph, Expr value, int depth) {
  const Node* node = graph.producer(value);
  if (node == nullptr || depth > most_epilogue_steps) {
    return std::nullopt;
  }
  const auto earlier_sum = [&](Expr earlier) {
    const bool is_private = is_used_once(graph, earlier) && has_same_count(earlier, value);
    return is_private ? sum_of(graph, earlier, depth + 1) : std::nullopt;
  };
  if (node->schema->name == "reshape") {
    return earlier_sum(graph.input(*node, 0));
  }
  if (node->schema->name != "add") {
    return sum_of_product(graph, *node);
  }
  for (const auto& [earlier, term] : either_order(graph, *node)) {
    if (std::optional<Sum> sum = earlier_sum(earlier); sum && add_term(graph, *sum, term, value)) {
      return sum;
    }
  }
  return std::nullopt;
}

// Where the node's kernel comes in the device's order of preference, which is 0 for the driver's
// own. Nothing if there is no kernel.
std::optional<ptrdiff_t> kernel_rank(Rewriter& graph, Device& device, const Node& node) {
  const std::optional<Placement> placement = find_kernel(device, graph.ir(), node);
  if (!placement) {
    return std::nullopt;
  }
  const auto& sources = device.kernel_sources();
  const auto is_chosen = [&](const auto& source) { return source.get() == placement->source; };
  return std::ranges::find_if(sources, is_chosen) - sources.begin();
}

bool has_better_kernel(Rewriter& graph, Device& device, const Node& node, ptrdiff_t rank) {
  return rank != 0 && kernel_rank(graph, device, node).value_or(rank) < rank;
}

Expr fuse_into_product(Rewriter& graph, Device& device, const Activation& activation, Expr result) {
  const std::optional<Sum> sum =
      is_float(result.dtype()) ? sum_of(graph, activation.x, 0) : std::nullopt;
  if (!sum || !has_same_count(activation.x, result)) {
    return {};
  }
  NamedAttributes attributes = attributes_without_epilogue(*sum->product);
  attributes.emplace_back("activation", activation.name);
  if (activation.slope) {
    attributes.emplace_back("slope", *activation.slope);
  }
  const Expr fused =
      apply(sum->is_convolution ? "fused_convolution" : "linear", sum->inputs, attributes);
  const std::optional<ptrdiff_t> rank = kernel_rank(graph, device, *graph.producer(fused));
  if (!rank || has_better_kernel(graph, device, *sum->product, *rank)) {
    return {};
  }
  return reshaped(fused, result.shape());
}

// recognize_composites knows no device, and a driver may have its own matmul but no linear.
Expr prefer_matmul(Rewriter& graph, Device& device, const Node& linear) {
  if (linear.text("activation") != "none" || graph.input(linear, addend) ||
      graph.input(linear, data).rank() < 2) {
    return {};
  }
  const ptrdiff_t rank = kernel_rank(graph, device, linear).value_or(0);
  if (rank == 0) {
    return {};
  }
  const Expr product = apply("matmul", {graph.input(linear, data), graph.input(linear, weight)});
  if (!has_better_kernel(graph, device, *graph.producer(product), rank)) {
    return {};
  }
  return graph.input(linear, bias) ? product + graph.input(linear, bias) : product;
}

}  // namespace

// Whole epilogues come first, since a device may have a kernel for one and none for its parts.
Ir fuse_epilogues(Ir ir, Device& device) {
  ir = Rewriter::sweep(std::move(ir), [&](Rewriter& graph, const Node& node) {
    if (node.schema->name == "linear") {
      return prefer_matmul(graph, device, node);
    }
    const std::optional<Activation> activation = activation_of(graph, node);
    return activation && graph.use_count(activation->x) == activation->uses_of_x
               ? fuse_into_product(graph, device, *activation, graph.output(node))
               : Expr();
  });
  return Rewriter::sweep(std::move(ir), [&](Rewriter& graph, const Node& node) {
    const Expr result = graph.output(node);
    return node.schema->name == "add" ? fuse_into_product(graph, device, {result}, result) : Expr();
  });
}

}  // namespace tenon::hal
