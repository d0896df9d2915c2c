// Compiled operators and their launches.
#pragma once

#include <tenon/tenon.h>

#include <cstdint>
#include <string>
#include <tenon/cpp/device.hpp>
#include <tenon/cpp/error.hpp>
#include <tenon/cpp/handle.hpp>
#include <tenon/cpp/stream.hpp>
#include <tenon/cpp/tensor_type.hpp>
#include <tenon/cpp/values.hpp>
#include <vector>

namespace tenon {

// Where an operand is. It borrows the memory or the scalar.
class Binding {
 public:
  Binding() = default;  // for an empty tensor

  // Implicit, so that a memory is its own binding.
  Binding(const Memory& memory, uint64_t offset = 0) : binding_{memory.get(), offset, nullptr} {}

  // For an input of one element.
  static Binding scalar(const void* value) {
    Binding binding;
    binding.binding_.scalar = value;
    return binding;
  }

  [[nodiscard]] const tn_binding& get() const { return binding_; }

 private:
  tn_binding binding_{};
};

// One node with the types of its operands, for an operator that needs no graph.
struct OperatorDescription {
  std::string name;
  std::vector<tn_tensor_type> inputs;
  NamedValues attributes;
  std::vector<tn_tensor_type> outputs;  // optional
  uint32_t version = 0;
};

class Operator : public Handle<Operator, tn_operator> {
 public:
  Operator() = default;

  // As in `Operator(device, {"softmax", {dense(TN_F32, {2, 3})}, {{"axis", 1}}})`.
  Operator(const Device& device, const OperatorDescription& node, const NamedValues& options = {}) {
    const std::vector<tn_named_value> attributes = to_c(node.attributes);
    const tn_operator_description description{
        .size = sizeof(tn_operator_description),
        .operator_name = node.name.c_str(),
        .inputs = node.inputs.data(),
        .outputs = node.outputs.empty() ? nullptr : node.outputs.data(),
        .attributes = attributes.data(),
        .input_count = count_of(node.inputs),
        .output_count = count_of(node.outputs),
        .attribute_count = count_of(attributes),
        .version = node.version,
    };
    check(tn_operator_create(device.get(), &description, to_c(options).data(), count_of(options),
                             out()));
  }

  [[nodiscard]] tn_tensor_type input_type(uint32_t index, const Dims& symbols = {}) const {
    tn_tensor_type type{};
    check(tn_operator_get_input_type(get(), symbols.data(), count_of(symbols), index, &type));
    return type;
  }

  [[nodiscard]] tn_tensor_type output_type(uint32_t index, const Dims& symbols = {}) const {
    tn_tensor_type type{};
    check(tn_operator_get_output_type(get(), symbols.data(), count_of(symbols), index, &type));
    return type;
  }

  [[nodiscard]] uint64_t workspace_size(const Dims& symbols = {}) const {
    uint64_t size = 0;
    check(tn_operator_get_workspace_size(get(), symbols.data(), count_of(symbols), &size));
    return size;
  }

  // As in `add.launch(stream, {a, b}, {sum})`.
  void launch(const Stream& stream, const std::vector<Binding>& inputs,
              const std::vector<Binding>& outputs, const Dims& symbols = {},
              const Binding& workspace = {}) const {
    std::vector<tn_binding> bindings;
    bindings.reserve(inputs.size() + outputs.size());
    for (const Binding& input : inputs) {
      bindings.push_back(input.get());
    }
    for (const Binding& output : outputs) {
      bindings.push_back(output.get());
    }
    const tn_launch launch{
        .size = sizeof(tn_launch),
        .inputs = bindings.data(),
        .outputs = bindings.data() + inputs.size(),
        .symbols = symbols.data(),
        .input_count = count_of(inputs),
        .output_count = count_of(outputs),
        .symbol_count = count_of(symbols),
        .reserved = 0,
        .workspace = workspace.get().memory,
        .workspace_offset = workspace.get().offset,
    };
    check(tn_operator_launch(get(), stream.get(), &launch));
  }
};

}  // namespace tenon
