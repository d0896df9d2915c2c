#include "hal/compiler/node_description.h"

#include <algorithm>

#include "hal/base/dtype.h"

namespace tenon::hal {

KernelSource::Declaration find_declaration(const KernelSource& source, const Node& node) {
  const std::optional<KernelSource::Declaration> declaration = source.find(*node.schema);
  if (!declaration) {
    unsupported("there is no kernel");
  }
  for (size_t input = declaration->input_count; input < node.inputs.size(); ++input) {
    if (node.inputs[input] != TN_NO_TENSOR) {
      unsupported("the kernel does not know the input {}", node.schema->input(input).name);
    }
  }
  return *declaration;
}

std::vector<size_t> find_attributes(std::string_view names, const Node& node) {
  const Schema& schema = *node.schema;
  std::vector<size_t> indices;
  while (!names.empty()) {
    const std::string_view name = names.substr(0, names.find(' '));
    names.remove_prefix(std::min(names.size(), name.size() + 1));
    if (const std::optional<size_t> index = schema.find_attribute(name)) {
      indices.push_back(*index);
    } else if (!name.empty()) {
      unsupported("the kernel needs the attribute {}, which this Tenon lacks", name);
    }
  }
  const size_t rank = node.operand_shapes.empty() ? 0 : node.operand_shapes[0].size();
  for (size_t index = 0; index < node.attributes.size(); ++index) {
    if (std::ranges::count(indices, index) == 0 &&
        !is_default(schema.attributes[index], node.attributes[index], rank)) {
      unsupported("the kernel does not know the attribute {}", schema.attributes[index].name);
    }
  }
  return indices;
}

NodeDescription::NodeDescription(const Node& node, const KernelSource::Declaration& declaration,
                                 std::span<const size_t> attribute_indices,
                                 const OperandViews& operands, std::span<const int64_t> symbols)
    : inputs_(declaration.input_count) {
  for (size_t index = 0; index < std::min(inputs_.size(), operands.inputs.size()); ++index) {
    if (operands.inputs[index].dtype != 0) {
      inputs_[index] = operands.inputs[index].evaluate(symbols);
    }
  }
  for (const View& output : operands.outputs) {
    outputs_.push_back(output.evaluate(symbols));
  }
  values_.reserve(attribute_indices.size());
  for (const size_t index : attribute_indices) {
    const Value& value = values_.emplace_back(to_value(evaluate(node.attributes[index], symbols)));
    attributes_.push_back({node.schema->attributes[index].name.c_str(), view_value(value)});
  }
  node_ = {
      .size = sizeof(node_),
      .name = node.schema->name.c_str(),
      .label = node.short_name(),
      .inputs = inputs_.data(),
      .outputs = outputs_.data(),
      .attributes = attributes_.data(),
      .input_count = static_cast<uint32_t>(inputs_.size()),
      .output_count = static_cast<uint32_t>(outputs_.size()),
      .attribute_count = static_cast<uint32_t>(attributes_.size()),
      .operator_index = declaration.operator_index,
  };
}

void NodeDescription::require_support(const DriverDevice& device) const {
  const bool is_copy = std::string_view(node_.name) == "copy";
  for (const std::vector<tn_tensor_type>* types : {&inputs_, &outputs_}) {
    for (const tn_tensor_type& type : *types) {
      if (type.dtype != 0 && !device.supports(type.dtype)) {
        unsupported("the device has no {}", dtype_name(type.dtype));
      }
      if (!is_copy && extent_of(type).begin < 0) {
        unsupported("only copy takes negative strides");
      }
    }
  }
}

}  // namespace tenon::hal
