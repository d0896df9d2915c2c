#include "tests/faulty_driver/invocation.h"

#include <algorithm>

#include "drivers/common/host_memory.h"
#include "drivers/reference/plan.h"

namespace tenon::faulty {
namespace {

std::vector<Operand> bind(std::span<const tn_tensor_type> types,
                          const tn_driver_binding* bindings) {
  std::vector<Operand> operands;
  for (size_t i = 0; i < types.size(); ++i) {
    operands.push_back({types[i], driver::host_memory::address(bindings[i]), bindings[i].offset});
  }
  return operands;
}

template <typename Member>
std::vector<Member> gather(const std::vector<Operand>& operands, Member Operand::* member) {
  std::vector<Member> members;
  for (const Operand& operand : operands) {
    members.push_back(operand.*member);
  }
  return members;
}

void map_reals(const Tensor& tensor, const Invocation::RealFunction& function) {
  if (reference::is_float(tensor.dtype())) {
    for (const Index& at : tensor.indices()) {
      tensor.store(at, function(tensor.load(at)));
    }
  }
}

}  // namespace

void Operand::assume_dense() {
  int64_t stride = 1;
  for (size_t axis = type.rank; axis-- > 0;) {
    type.strides[axis] = stride;
    stride *= type.shape[axis];
  }
  type.layout = TN_LAYOUT_DENSE;
}

Invocation::Invocation(const tn_driver_node& node, const tn_driver_launch& launch)
    : inputs(bind({node.inputs, node.input_count}, launch.inputs)),
      outputs(bind({node.outputs, node.output_count}, launch.outputs)),
      workspace(driver::host_memory::address(launch.workspace)),
      node_(&node),
      attributes_(node.attributes, node.attributes + node.attribute_count) {}

void Invocation::run() const {
  const std::vector<tn_tensor_type> input_types = gather(inputs, &Operand::type);
  const std::vector<tn_tensor_type> output_types = gather(outputs, &Operand::type);
  tn_driver_node node = *node_;
  node.inputs = input_types.data();
  node.outputs = output_types.data();
  node.attributes = attributes_.data();
  reference::Plan(node).run(gather(inputs, &Operand::data), gather(outputs, &Operand::data));
}

tn_value& Invocation::attribute(std::string_view name) {
  for (tn_named_value& entry : attributes_) {
    if (name == entry.name) {
      return entry.value;
    }
  }
  driver::fail(TN_ERROR_INTERNAL, "{} has no attribute {}", node_->name, name);
}

Operand Invocation::scratch(tn_tensor_type type) {
  Operand operand{type, nullptr, 0};
  operand.assume_dense();
  const size_t size = operand.tensor().indices().count() * reference::element_size(type.dtype);
  operand.data = scratch_.emplace_back(size).data();
  return operand;
}

Tensor Invocation::stage(size_t index) {
  const Operand copy = scratch(inputs[index].type);
  copy.tensor().copy_all(input(index));
  inputs[index] = copy;
  return copy.tensor();
}

void Invocation::map_input(size_t index, const RealFunction& function) {
  map_reals(stage(index), function);
}

void Invocation::map_result(const RealFunction& function) const {
  map_reals(result(), function);
}

void Invocation::map_integers(size_t index, const std::function<int64_t(int64_t)>& function) {
  const Tensor tensor = stage(index);
  for (const Index& at : tensor.indices()) {
    tensor.store(at, function(tensor.load<int64_t>(at)));
  }
}

void Invocation::map_lines(size_t axis,
                           const std::function<void(std::vector<double>&)>& function) const {
  for (const Index& start : result().indices().without(axis)) {
    std::vector<double> line = input().line(axis, start).load_all();
    function(line);
    result().line(axis, start).store_all(line);
  }
}

double round_to(tn_dtype dtype, double value) {
  std::array<std::byte, sizeof(double)> element{};
  reference::store_element(dtype, element.data(), value);
  return reference::load_real(dtype, element.data());
}

}  // namespace tenon::faulty
