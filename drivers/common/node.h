// A readable view of the node that create_plan is given. It owns nothing.
#pragma once

#include <tenon/driver.h>

#include <span>
#include <string_view>

#include "drivers/common/errors.h"

namespace tenon::driver {

class NodeView {
 public:
  explicit NodeView(const tn_driver_node& node) : node_(&node) {}

  std::string_view name() const { return node_->name; }
  std::span<const tn_tensor_type> inputs() const { return {node_->inputs, node_->input_count}; }
  std::span<const tn_tensor_type> outputs() const { return {node_->outputs, node_->output_count}; }
  const tn_tensor_type& input(size_t index) const { return node_->inputs[index]; }
  const tn_tensor_type& output(size_t index = 0) const { return node_->outputs[index]; }
  bool has_input(size_t index) const {
    return index < node_->input_count && input(index).dtype != 0;
  }

  int64_t integer(std::string_view name) const { return attribute(name).as.integer; }
  bool flag(std::string_view name) const { return integer(name) != 0; }
  double real(std::string_view name) const { return attribute(name).as.real; }
  std::string_view text(std::string_view name) const { return attribute(name).as.text; }

  std::span<const int64_t> integers(std::string_view name) const {
    const tn_value& value = attribute(name);
    return {value.as.integers, value.count};
  }

 private:
  const tn_value& attribute(std::string_view name) const {
    for (const tn_named_value& entry : std::span(node_->attributes, node_->attribute_count)) {
      if (name == entry.name) {
        return entry.value;
      }
    }
    fail(TN_ERROR_DRIVER, "the driver reads the attribute {} but does not declare it", name);
  }

  const tn_driver_node* node_;
};

}  // namespace tenon::driver
