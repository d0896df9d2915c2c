#include "hal/compiler/layouts.h"

#include <algorithm>
#include <array>
#include <numeric>

namespace tenon::hal {
namespace {

// A matrix in another order is only a transpose, which kernels take through strides.
constexpr size_t least_ordered_rank = 3;

// Whether each axis of the node's result is the same axis of an input of that rank.
bool keeps_axes(const Node& node) {
  constexpr auto rules = std::to_array<std::string_view>(
      {"elementwise", "same", "same_shapes", "channel_norm", "batch_norm_training",
       "batch_norm_backward", "pool", "pool_backward", "concat", "pad", "gather"});
  return std::ranges::count(rules, node.schema->shape_rule_name) != 0;
}

}  // namespace

View in_order(const TensorType& type, const Order& order) {
  return order.size() == type.rank() ? View::ordered(type, order) : View::dense(type);
}

bool lies_like(const View& view, const View& model, std::span<const int64_t> symbols) {
  std::vector<std::pair<int64_t, int64_t>> strides;  // the model's, the view's
  for (size_t axis = 0; axis < view.rank(); ++axis) {
    const int64_t stride = view.strides[axis].evaluate(symbols);
    if (stride != 0 && view.shape[axis].evaluate(symbols) > 1) {
      strides.emplace_back(model.strides[axis].evaluate(symbols), stride);
    }
  }
  std::ranges::sort(strides);
  return std::ranges::is_sorted(strides, {}, [](const auto& pair) { return pair.second; });
}

Layouts::Layouts(const PlacedGraph& graph, Device& device, const std::vector<bool>& is_live)
    : ir_(graph.ir),
      is_live_(is_live),
      symbols_(largest_symbols(ir_)),
      preferred_(ir_.tensors.size()),
      wishes_(ir_.tensors.size()) {
  if (device.driver()->extensions().operand_order.choose_order == nullptr) {
    return;
  }
  for (size_t index = ir_.nodes.size(); index-- > 0;) {
    const Node& node = ir_.nodes[index];
    const size_t rank = ir_.tensors[node.outputs[0]].rank();
    if (!is_live[index] || rank < least_ordered_rank) {
      continue;
    }
    const Order& wish = wishes_[node.outputs[0]];
    for (const TensorId input : node.inputs) {
      if (!wish.empty() && ir_.tensors[input].rank() == rank && keeps_axes(node)) {
        wishes_[input] = wish;
      }
    }
    KernelSource* source = graph.placements[index].source;
    if (source != nullptr && source->placement() == "native") {
      ask_kernel(device, *source, node);
    }
  }
}

void Layouts::ask_kernel(Device& device, KernelSource& source, const Node& node) {
  const OperandViews views =
      KernelRequest(device, source, node).compact(dense_operands(ir_, node), symbols_);
  for (size_t index = 0; index < node.inputs.size(); ++index) {
    if (Order order = note_order(views.inputs[index]); !order.empty()) {
      wishes_[node.inputs[index]] = std::move(order);
    }
  }
  for (size_t index = 0; index < node.outputs.size(); ++index) {
    preferred_[node.outputs[index]] = note_order(views.outputs[index]);
  }
}

// The order of a view without gaps.
Order Layouts::note_order(const View& view) {
  if (view.is_dense()) {
    return {};
  }
  Order order(view.rank());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](uint32_t axis) {
    return std::pair(-view.strides[axis].evaluate(symbols_), axis);
  });
  if (std::ranges::count(known_, order) == 0) {
    known_.push_back(order);
  }
  return order;
}

// Only an order that some kernel prefers is worth keeping. An input that also counts as row-major,
// such as a bias, says nothing.
Order Layouts::followed(const Step& step) const {
  if (known_.empty() || !keeps_axes(step.node)) {
    return {};
  }
  for (const Operand& input : step.inputs) {
    for (const Order& order : known_) {
      if (input.rank() == order.size() && !lies_like(input, View::dense(input), symbols_) &&
          lies_like(input, View::ordered(input, order), symbols_)) {
        return order;
      }
    }
  }
  return {};
}

Order Layouts::choose(const Step& step, size_t output) const {
  const TensorId id = step.node.outputs[output];
  if (!preferred_[id].empty()) {
    return preferred_[id];
  }
  const Order order = followed(step);
  // The runtime's own steps are copies, which can reorder as they go.
  const bool is_copy = step.source == nullptr;
  return is_copy && !wishes_[id].empty() ? wishes_[id] : order;
}

std::vector<Layouts::Part> Layouts::find_parts(const std::vector<bool>& is_bound) const {
  std::vector<Part> parts(ir_.tensors.size());
  for (size_t index = ir_.nodes.size(); index-- > 0;) {
    const Node& node = ir_.nodes[index];
    const TensorId result = node.outputs[0];
    if (!is_live_[index] || node.schema->name != "concat" || is_bound[result]) {
      continue;
    }
    if (parts[result].whole == TN_NO_TENSOR) {
      parts[result] = {result, Shape(ir_.tensors[result].rank(), 0)};
    }
    const auto axis = static_cast<size_t>(node.integer("axis"));
    Part part = parts[result];
    for (const TensorId input : node.inputs) {
      if (parts[input].whole == TN_NO_TENSOR && !is_bound[input]) {
        parts[input] = part;
      }
      part.start[axis] = part.start[axis] + ir_.tensors[input].shape[axis];
    }
  }
  return parts;
}

}  // namespace tenon::hal
