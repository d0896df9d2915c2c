// Constants and graphs.
#pragma once

#include <tenon/tenon.h>

#include <cstdint>
#include <memory>
#include <string>
#include <tenon/cpp/device.hpp>
#include <tenon/cpp/error.hpp>
#include <tenon/cpp/handle.hpp>
#include <tenon/cpp/operator.hpp>
#include <tenon/cpp/tensor_type.hpp>
#include <tenon/cpp/values.hpp>
#include <tuple>
#include <vector>

namespace tenon {

// Gives a constant's bytes on demand, under the rules of tn_constant_source.
class ConstantSource {
 public:
  ConstantSource() = default;
  ConstantSource(const ConstantSource&) = delete;
  ConstantSource& operator=(const ConstantSource&) = delete;
  virtual ~ConstantSource() = default;

  virtual const void* map() = 0;
  virtual void unmap(const void* data) noexcept = 0;
};

class Constant : public Handle<Constant, tn_constant> {
 public:
  Constant() = default;

  // Copies `data`.
  Constant(const tn_tensor_type& type, const void* data) {
    tn_constant_source source{};
    source.size = sizeof(source);
    source.data = data;
    check(tn_constant_create(&type, &source, out()));
  }

  Constant(const tn_tensor_type& type, std::unique_ptr<ConstantSource> bytes) {
    tn_constant_source source{};
    source.size = sizeof(source);
    source.map = [](void* user, const void** out_data) {
      return to_status([&] { *out_data = static_cast<ConstantSource*>(user)->map(); });
    };
    source.unmap = [](void* user, const void* data) {
      static_cast<ConstantSource*>(user)->unmap(data);
    };
    source.release = [](void* user) { delete static_cast<ConstantSource*>(user); };
    source.user = bytes.get();
    check(tn_constant_create(&type, &source, out()));
    std::ignore = bytes.release();
  }
};

class Graph : public Handle<Graph, tn_graph> {
 public:
  Graph() = default;
  explicit Graph(const Runtime& runtime) { check(tn_graph_create(runtime.get(), out())); }

  int64_t symbol(const std::string& name, int64_t minimum, int64_t maximum) {
    int64_t dim = 0;
    check(tn_graph_add_symbol(get(), name.c_str(), minimum, maximum, &dim));
    return dim;
  }

  int64_t combine(const std::string& operation, int64_t left, int64_t right) {
    int64_t dim = 0;
    check(tn_graph_combine_dims(get(), operation.c_str(), left, right, &dim));
    return dim;
  }

  tn_tensor_id input(const std::string& name, const tn_tensor_type& type) {
    tn_tensor_id tensor = TN_NO_TENSOR;
    check(tn_graph_add_input(get(), name.c_str(), &type, &tensor));
    return tensor;
  }

  tn_tensor_id constant(const Constant& constant) {
    tn_tensor_id tensor = TN_NO_TENSOR;
    check(tn_graph_add_constant(get(), constant.get(), &tensor));
    return tensor;
  }

  // Adds a node with one output, as in `graph.node("softmax", {x}, {{"axis", 1}})`.
  tn_tensor_id node(const std::string& operator_name, const std::vector<tn_tensor_id>& inputs,
                    const NamedValues& attributes = {}, const std::string& label = "") {
    return node_with_outputs(1, operator_name, inputs, attributes, label).front();
  }

  std::vector<tn_tensor_id> node_with_outputs(uint32_t output_count,
                                              const std::string& operator_name,
                                              const std::vector<tn_tensor_id>& inputs,
                                              const NamedValues& attributes = {},
                                              const std::string& label = "", uint32_t version = 0) {
    const std::vector<tn_named_value> c_attributes = to_c(attributes);
    const tn_node node = describe_node(operator_name, inputs, c_attributes, label, version);
    std::vector<tn_tensor_id> outputs(output_count);
    check(tn_graph_add_node(get(), &node, outputs.data(), output_count));
    return outputs;
  }

  [[nodiscard]] tn_tensor_type type(tn_tensor_id tensor) const {
    tn_tensor_type type{};
    check(tn_graph_get_type(get(), tensor, &type));
    return type;
  }

  // With no strides, the output is dense.
  void output(const std::string& name, tn_tensor_id tensor, const Dims& strides = {}) {
    if (!strides.empty() && strides.size() != type(tensor).rank) {
      throw Error(TN_ERROR_INVALID_ARGUMENT,
                  "output '" + name + "' needs one stride for each dimension");
    }
    check(tn_graph_add_output(get(), name.c_str(), tensor,
                              strides.empty() ? nullptr : strides.data()));
  }

  void update_state(tn_tensor_id input, tn_tensor_id value) {
    check(tn_graph_update_state(get(), input, value));
  }

  [[nodiscard]] Operator compile(const Device& device, const NamedValues& options = {}) const {
    tn_operator* compiled = nullptr;
    check(
        tn_graph_compile(get(), device.get(), to_c(options).data(), count_of(options), &compiled));
    return Operator::adopt(compiled);
  }

 private:
  friend class Comm;

  // It points into the arguments.
  static tn_node describe_node(const std::string& operator_name,
                               const std::vector<tn_tensor_id>& inputs,
                               const std::vector<tn_named_value>& attributes,
                               const std::string& label, uint32_t version) {
    return {
        .size = sizeof(tn_node),
        .operator_name = operator_name.c_str(),
        .label = label.empty() ? nullptr : label.c_str(),
        .inputs = inputs.data(),
        .attributes = attributes.data(),
        .input_count = count_of(inputs),
        .attribute_count = count_of(attributes),
        .version = version,
        .reserved = 0,
    };
  }
};

}  // namespace tenon
