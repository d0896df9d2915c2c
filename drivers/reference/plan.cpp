#include "drivers/reference/plan.h"

namespace tenon::reference {
namespace {

const Operator& find_operator(std::string_view name) {
  for (const auto family : families) {
    for (const Operator& candidate : family()) {
      if (name == candidate.name) {
        return candidate;
      }
    }
  }
  driver::unsupported("there is no reference for {}", name);
}

std::vector<tn_driver_operator> list_operators() {
  std::vector<tn_driver_operator> table;
  for (const auto family : families) {
    for (const Operator& entry : family()) {
      table.push_back({entry.name, entry.attributes, 1, entry.input_count});
    }
  }
  return table;
}

std::vector<Tensor> bind_tensors(std::span<const tn_tensor_type> types,
                                 std::span<std::byte* const> addresses) {
  std::vector<Tensor> tensors;
  tensors.reserve(types.size());
  for (size_t i = 0; i < types.size(); ++i) {
    tensors.emplace_back(types[i], addresses[i]);
  }
  return tensors;
}

}  // namespace

std::span<const tn_driver_operator> operator_table() {
  // Never destroyed, since a static destructor may still use the driver.
  static const auto* const table = new std::vector(list_operators());
  return *table;
}

Plan::Plan(const tn_driver_node& node)
    : operator_(&find_operator(node.name)),
      node_(node),
      inputs_(node.inputs, node.inputs + node.input_count),
      outputs_(node.outputs, node.outputs + node.output_count),
      attributes_(node.attributes, node.attributes + node.attribute_count) {
  for (auto& [name, value] : attributes_) {
    name = keep(name);
    if (value.kind == TN_VALUE_TEXT) {
      value.as.text = keep(value.as.text);
    } else if (value.kind == TN_VALUE_INTEGERS) {
      lists_.emplace_back(value.as.integers, value.as.integers + value.count);
      value.as.integers = lists_.back().data();
    }
  }
  node_.size = sizeof(node_);
  node_.name = operator_->name;
  node_.label = keep(node.label == nullptr ? "" : node.label);
  node_.inputs = inputs_.data();
  node_.outputs = outputs_.data();
  node_.attributes = attributes_.data();
}

void Plan::run(std::span<std::byte* const> inputs, std::span<std::byte* const> outputs) const {
  operator_->run(
      {driver::NodeView(node_), bind_tensors(inputs_, inputs), bind_tensors(outputs_, outputs)});
}

const char* Plan::keep(const char* text) {
  return texts_.emplace_back(text).c_str();
}

}  // namespace tenon::reference
