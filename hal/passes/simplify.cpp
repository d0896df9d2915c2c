// Local identities. None drops an operand that could carry a NaN, or a cast that rounds.
#include <algorithm>
#include <cmath>

#include "hal/base/dtype.h"
#include "hal/operators/windows.h"
#include "hal/passes/composites/algebra.h"
#include "hal/passes/fold_channels.h"
#include "hal/passes/passes.h"

namespace tenon::hal {
namespace {

Expr broadcast_if_needed(Expr value, const Shape& shape) {
  return value.shape() == shape ? value : value.broadcast(shape);
}

// The value, as the node's result.
Expr as_result(Rewriter& graph, const Node& node, Expr value) {
  return broadcast_if_needed(value, graph.output(node).shape());
}

Expr simplify_copy(Rewriter& graph, const Node& node) {
  return graph.input(node, 0);
}

bool keeps_every_value(tn_dtype from, tn_dtype to) {
  if (from == TN_BOOL || to == TN_BOOL) {
    return from == TN_BOOL;
  }
  const bool drops_sign = TN_DTYPE_CODE(from) == TN_CODE_INT && TN_DTYPE_CODE(to) == TN_CODE_UINT;
  return is_float(from) == is_float(to) && element_size(to) > element_size(from) && !drops_sign;
}

Expr simplify_cast(Rewriter& graph, const Node& node) {
  const Expr x = graph.input(node, 0);
  const tn_dtype dtype = graph.output(node).dtype();
  if (const Node* earlier = graph.producer(x, "cast")) {
    if (const Expr source = graph.input(*earlier, 0);
        keeps_every_value(source.dtype(), x.dtype())) {
      return source.cast(dtype);
    }
  }
  return x.dtype() == dtype ? x : Expr();
}

// reshape and broadcast: only the last of a run matters.
Expr simplify_shaping(Rewriter& graph, const Node& node) {
  Expr x = graph.input(node, 0);
  const Node* earlier = graph.producer(x, node.schema->name);
  x = earlier != nullptr ? graph.input(*earlier, 0) : x;
  if (x.shape() == graph.output(node).shape()) {
    return x;
  }
  return earlier != nullptr ? graph.repeat(node, {x}) : Expr();
}

Expr simplify_transpose(Rewriter& graph, const Node& node) {
  Expr x = graph.input(node, 0);
  std::vector<int64_t> permutation = node.integers("permutation");
  const Node* earlier = graph.producer(x, "transpose");
  if (earlier != nullptr) {
    x = graph.input(*earlier, 0);
    for (int64_t& axis : permutation) {
      axis = earlier->dims("permutation")[axis].value();
    }
  }
  if (std::ranges::is_sorted(permutation)) {
    return x;
  }
  return earlier != nullptr ? x.transpose(to_shape(permutation)) : Expr();
}

// A slice with a positive step, or a pad, that leaves the shape as it was.
Expr simplify_resizing(Rewriter& graph, const Node& node) {
  const Expr x = graph.input(node, 0);
  const bool reverses = node.schema->name == "slice" && node.integer("step") < 0;
  return !reverses && x.shape() == graph.output(node).shape() ? x : Expr();
}

Expr simplify_concat(Rewriter& graph, const Node& node) {
  std::vector<Expr> parts;
  for (size_t index = 0; index < node.inputs.size(); ++index) {
    if (const Expr part = graph.input(node, index); part.dim(node.integer("axis")) != 0) {
      parts.push_back(part);
    }
  }
  if (parts.size() == 1) {
    return parts.front();
  }
  return parts.empty() || parts.size() == node.inputs.size() ? Expr() : graph.repeat(node, parts);
}

// One known index takes a view.
Expr simplify_gather(Rewriter& graph, const Node& node) {
  const Expr data = graph.input(node, 0);
  const int64_t axis = node.integer("axis");
  const std::optional<std::vector<double>> indices = constant_elements(graph.input(node, 1), 1);
  constexpr double exact_integers = 0x1p53;
  if (!indices || indices->empty() || std::abs(indices->front()) >= exact_integers) {
    return {};
  }
  const auto index = static_cast<int64_t>(indices->front());
  const int64_t length = data.dim(axis).lower_bound();
  if (index >= length || index < (node.flag("negative_indices") ? -length : 0)) {
    return {};
  }
  const Expr taken = data.slice(axis, index, index == -1 ? INT64_MAX : index + 1);
  const Shape shape = graph.output(node).shape();
  return element_count(taken.shape()) == element_count(shape) ? taken.reshape(shape) : Expr();
}

// -0 + 0 is 0, so the float that leaves every sum as it is has a sign: 1 / (x + 0) is not 1 / x.
bool is_neutral(Rewriter& graph, std::string_view operator_name, Expr operand) {
  const std::optional<double> number = uniform_number(graph, operand);
  if (operator_name == "mul" || operator_name == "div") {
    return number == 1;
  }
  return number && *number == 0 &&
         (!is_float(operand.dtype()) || std::signbit(*number) == (operator_name == "add"));
}

// add and sub of 0, and mul and div by 1.
Expr simplify_neutral(Rewriter& graph, const Node& node) {
  const std::string& name = node.schema->name;
  const Expr a = graph.input(node, 0);
  const Expr b = graph.input(node, 1);
  if (is_neutral(graph, name, b)) {
    return as_result(graph, node, a);
  }
  if (name == "sub" || !is_neutral(graph, name, a)) {
    return {};
  }
  if (name != "div") {
    return as_result(graph, node, b);
  }
  const Node* root = graph.producer(b, "sqrt");
  return root != nullptr ? as_result(graph, node, apply("rsqrt", {graph.input(*root, 0)})) : Expr();
}

Expr simplify_pow(Rewriter& graph, const Node& node) {
  const Expr x = graph.input(node, 0);
  const double exponent = uniform_number(graph, graph.input(node, 1)).value_or(0);
  if (exponent != 1 && exponent != 2 && exponent != 3) {
    return {};
  }
  Expr power = x;
  for (int factors = 1; factors < exponent; ++factors) {
    power = power * x;
  }
  return as_result(graph, node, power);
}

Expr simplify_select(Rewriter& graph, const Node& node) {
  const std::optional<double> condition = uniform_number(graph, graph.input(node, 0));
  return condition ? as_result(graph, node, graph.input(node, *condition != 0 ? 1 : 2)) : Expr();
}

// Zeros around the image become the convolution's own padding. That would be wrong for a pool.
Expr simplify_convolution(Rewriter& graph, const Node& node) {
  const Node* pad = graph.producer(graph.input(node, 0), "pad");
  if (pad == nullptr ||
      (graph.input(*pad, 1) && uniform_number(graph, graph.input(*pad, 1)) != 0)) {
    return {};
  }
  NamedAttributes attributes = node.named_attributes();
  for (auto& [name, attribute] : attributes) {
    if (!name.starts_with("pads_")) {
      continue;
    }
    const Shape& border = pad->dims(name);
    if (border[0] != 0 || border[1] != 0) {
      return {};
    }
    auto& pads = std::get<Shape>(attribute);
    for (size_t axis = 0; axis < pads.size(); ++axis) {
      pads[axis] = pads[axis] + border[first_spatial_axis + axis];
      if (pads[axis].value() > widest_gap) {
        return {};
      }
    }
  }
  const Expr image = graph.input(*pad, 0);
  const Shape shape = image.shape();
  if (std::ranges::any_of(shape.begin() + first_spatial_axis, shape.end(),
                          [](const Dim& dim) { return dim.lower_bound() == 0; })) {
    return {};
  }
  return apply("convolution", {image, graph.input(node, 1), graph.input(node, 2)}, attributes);
}

// What an elementwise operator would broadcast to the same effect.
Expr before_broadcasting(Rewriter& graph, Expr value) {
  if (const Node* broadcast = graph.producer(value, "broadcast")) {
    value = graph.input(*broadcast, 0);
  }
  if (const Node* reshape = graph.producer(value, "reshape")) {
    const Expr source = graph.input(*reshape, 0);
    return padded(source.shape(), value.rank()) == value.shape() ? source : value;
  }
  return value;
}

// Computes before broadcasting rather than after.
Expr sink_broadcasts(Rewriter& graph, const Node& node) {
  std::vector<Expr> inputs;
  bool has_changed = false;
  int64_t rank = 0;
  for (size_t index = 0; index < node.inputs.size(); ++index) {
    inputs.push_back(before_broadcasting(graph, graph.input(node, index)));
    has_changed = has_changed || inputs.back().id() != node.inputs[index];
    rank = std::max(rank, inputs.back().rank());
  }
  const Expr result = graph.output(node);
  if (!has_changed) {
    return {};
  }
  const Expr smaller = graph.repeat(node, inputs);
  // Moving a reshape alone would save nothing, and would hide the node from its users.
  const bool saves_work = element_count(smaller.shape()) != element_count(result.shape());
  return rank == result.rank() || saves_work ? broadcast_if_needed(smaller, result.shape())
                                             : Expr();
}

Expr apply_identities(Rewriter& graph, const Node& node) {
  using Simplification = Expr (*)(Rewriter&, const Node&);
  static constexpr std::pair<std::string_view, Simplification> rules[] = {
      {"add", simplify_neutral},   {"broadcast", simplify_shaping},
      {"cast", simplify_cast},     {"concat", simplify_concat},
      {"copy", simplify_copy},     {"convolution", simplify_convolution},
      {"div", simplify_neutral},   {"gather", simplify_gather},
      {"mul", simplify_neutral},   {"pad", simplify_resizing},
      {"pow", simplify_pow},       {"reshape", simplify_shaping},
      {"select", simplify_select}, {"slice", simplify_resizing},
      {"sub", simplify_neutral},   {"transpose", simplify_transpose},
  };
  for (const auto& [name, rule] : rules) {
    if (name == node.schema->name) {
      return rule(graph, node);
    }
  }
  return {};
}

}  // namespace

Ir simplify(Ir ir) {
  ChannelFolder fold_channels;
  return Rewriter::sweep(std::move(ir), [&](Rewriter& graph, const Node& node) {
    if (node.schema->user_kernels != nullptr) {
      return Expr();
    }
    Expr result = apply_identities(graph, node);
    result = result ? result : fold_channels(graph, node);
    const bool is_elementwise = node.schema->shape_rule_name == "elementwise";
    return result || !is_elementwise ? result : sink_broadcasts(graph, node);
  });
}

}  // namespace tenon::hal
