// A node in the form that drivers see, with no more than the driver has declared that it knows.
#pragma once

#include "hal/compiler/kernel_request.h"

namespace tenon::hal {

// Both throw TN_ERROR_UNSUPPORTED if the source has not declared all that the node uses.
KernelSource::Declaration find_declaration(const KernelSource& source, const Node& node);
// Indices into the node's attributes, in the order of `names`.
std::vector<size_t> find_attributes(std::string_view names, const Node& node);

// Owns what a tn_driver_node points to, except the names in `node`.
class NodeDescription {
 public:
  NodeDescription(const Node& node, const KernelSource::Declaration& declaration,
                  std::span<const size_t> attribute_indices, const OperandViews& operands,
                  std::span<const int64_t> symbols);
  NodeDescription(const NodeDescription&) = delete;
  NodeDescription& operator=(const NodeDescription&) = delete;

  const tn_driver_node& get() const { return node_; }

  // Throws TN_ERROR_UNSUPPORTED for what the device must never be shown.
  void require_support(const DriverDevice& device) const;

 private:
  std::vector<tn_tensor_type> inputs_;
  std::vector<tn_tensor_type> outputs_;
  std::vector<Value> values_;
  std::vector<tn_named_value> attributes_;
  tn_driver_node node_{};
};

}  // namespace tenon::hal
