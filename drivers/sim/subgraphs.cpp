#include "drivers/sim/subgraphs.h"

#include <algorithm>
#include <map>

#include "drivers/common/node.h"
#include "drivers/sim/constants.h"
#include "drivers/sim/device.h"
#include "drivers/sim/library.h"
#include "drivers/sim/packing.h"
#include "drivers/sim/plans.h"
#include "kernels/portable/planning/planner.h"

namespace tenon::sim {
namespace {

// Taken only between other nodes.
constexpr std::string_view light_names[] = {
    "copy", "neg",     "add",  "sub",  "mul",  "div",        "remainder",
    "pow",  "sigmoid", "tanh", "relu", "gelu", "reduce_sum", "silu",
};
constexpr uint32_t most_parts = 8;
constexpr tn_driver_operator movements[] = {
    {"reshape", "shape", 1, 1},        {"transpose", "permutation", 1, 1},
    {"broadcast", "shape", 1, 1},      {"slice", "axis start end step", 1, 1},
    {"concat", "axis", 1, most_parts},
};
// A cache line, and more than any element.
constexpr uint64_t temporary_alignment = 64;

bool is_light(std::string_view name) {
  return std::ranges::find(light_names, name) != std::end(light_names);
}

std::span<const tn_driver_operator> compiler_operators() {
  // Never destroyed, since a static destructor may still use the driver.
  static const auto* const operators = [] {
    auto* list = new std::vector<tn_driver_operator>(std::begin(movements), std::end(movements));
    for (const tn_driver_operator& entry : portable::operators()) {
      const std::string_view name = entry.name;
      if (is_light(name) || (is_in_library(name) && name != "scatter")) {
        list->push_back(entry);
      }
    }
    return list;
  }();
  return *operators;
}

void check_node(Device& device, const tn_driver_node& node) {
  const driver::NodeView view(node);
  if (view.name() == "copy") {
    for (const tn_tensor_type* type : {&view.input(0), &view.output()}) {
      if (std::any_of(type->strides, type->strides + type->rank,
                      [](int64_t stride) { return stride < 0; })) {
        driver::unsupported("the compiler takes no negative strides");
      }
    }
  }
  check_canonical(device, node, compiler_operators());
  check_limits(device.profile, node);
}

// Whether `operand` is `tensor`, broadcast or not.
bool is_view_of(const tn_tensor_type& operand, const tn_tensor_type& tensor) {
  if (operand.dtype != tensor.dtype || operand.rank < tensor.rank) {
    return false;
  }
  const uint32_t added = operand.rank - tensor.rank;
  for (uint32_t axis = 0; axis < operand.rank; ++axis) {
    const int64_t size = axis < added ? 1 : tensor.shape[axis - added];
    const int64_t stride = size == 1 ? 0 : tensor.strides[axis - added];
    if ((size != 1 && size != operand.shape[axis]) ||
        (operand.shape[axis] != 1 && operand.strides[axis] != stride)) {
      return false;
    }
  }
  return true;
}

// Turns a subgraph into one plan, with the tensors inside it in the workspace.
class Compilation {
 public:
  Compilation(Device& device, const tn_subgraph& subgraph)
      : device_(&device),
        subgraph_(&subgraph),
        nodes_(subgraph.nodes, subgraph.node_count),
        slots_(subgraph.tensor_count) {}

  Plan run() {
    const Profile& profile = device_->profile;
    if (std::ssize(nodes_) > profile.max_subgraph_nodes) {
      driver::unsupported("the compiler takes at most {} nodes", profile.max_subgraph_nodes);
    }
    plan_.label = subgraph_->label;
    bind({subgraph_->inputs, subgraph_->input_count}, Address::Kind::input, plan_.input_extents);
    bind({subgraph_->outputs, subgraph_->output_count}, Address::Kind::output,
         plan_.output_extents);
    for (const tn_subgraph_node* member : nodes_) {
      check_member(*member);
    }
    if (!std::ranges::all_of(slots_, &Slot::is_written)) {
      breach("has a tensor that is no input, no constant and no node's output");
    }
    for (const tn_subgraph_node* member : nodes_) {
      add_member(*member);
    }
    if (nodes_.size() == 1) {
      const std::string_view name = nodes_.front()->node->name;
      plan_.may_run_in_place = is_light(name) || may_run_in_place(name);
      plan_.takes_any_offset = name == "copy";
    }
    return std::move(plan_);
  }

 private:
  struct Slot {
    Address address;
    bool is_written = false;
    size_t unread = 0;  // how many reads of it are still to be compiled
  };

  [[noreturn]] void breach(const char* what) const {
    device_->ledger.breach("the subgraph {} {}", subgraph_->label, what);
  }

  const tn_subgraph_tensor& tensor(uint32_t index) const {
    if (index >= subgraph_->tensor_count) {
      breach("names a tensor that it does not have");
    }
    return *subgraph_->tensors[index];
  }

  void bind(std::span<const uint32_t> tensors, Address::Kind kind, std::vector<uint64_t>& extents) {
    for (const uint32_t index : tensors) {
      const tn_subgraph_tensor& bound = tensor(index);
      if (bound.constant_id != 0 || slots_[index].address.kind != Address::Kind::none) {
        breach("binds a constant, or one tensor twice");
      }
      if (device_->profile.dense_only && bound.type.layout != TN_LAYOUT_DENSE) {
        driver::unsupported("the compiler needs dense inputs and outputs");
      }
      slots_[index] = {{kind, extents.size()}, kind == Address::Kind::input};
      extents.push_back(extent(device_->profile, bound.type));
    }
  }

  void check_member(const tn_subgraph_node& member) {
    const tn_driver_node& node = *member.node;
    check_node(*device_, node);
    for (uint32_t input = 0; input < node.input_count; ++input) {
      const uint32_t index = member.inputs[input];
      if (index == TN_SUBGRAPH_NO_TENSOR && node.inputs[input].dtype == 0) {
        continue;
      }
      if (!is_view_of(node.inputs[input], tensor(index).type)) {
        breach("has an input whose type is not its tensor's");
      }
      Slot& slot = slots_[index];
      if (!slot.is_written && tensor(index).constant_id == 0) {
        breach("reads a tensor before it is written");
      }
      slot.is_written = true;
      ++slot.unread;
    }
    for (uint32_t output = 0; output < node.output_count; ++output) {
      const uint32_t index = member.outputs[output];
      if (!is_view_of(node.outputs[output], tensor(index).type)) {
        breach("has an output whose type is not its tensor's");
      }
      if (tensor(index).constant_id != 0 || std::exchange(slots_[index].is_written, true)) {
        breach("writes a tensor that already has a value");
      }
    }
  }

  void add_member(const tn_subgraph_node& member) {
    tn_driver_node node = *member.node;
    std::vector<tn_tensor_type> types(node.inputs, node.inputs + node.input_count);
    node.inputs = types.data();
    std::vector<Address> inputs(node.input_count);
    for (uint32_t input = 0; input < node.input_count; ++input) {
      const uint32_t index = member.inputs[input];
      if (index == TN_SUBGRAPH_NO_TENSOR) {
        continue;
      }
      if (tensor(index).constant_id == 0) {
        inputs[input] = slots_[index].address;
        continue;
      }
      const bool is_packed = is_packed_weight(node, input);
      inputs[input] = {Address::Kind::constant, plan_.constants.size()};
      plan_.constants.push_back(
          is_packed ? hold_packed_constant(*device_, *subgraph_, index, types[input])
                    : hold_constant(*device_, *subgraph_, index));
      types[input].layout = is_packed ? fractal_layout : types[input].layout;
    }
    std::vector<Address> outputs;
    for (const uint32_t index : std::span(member.outputs, node.output_count)) {
      if (slots_[index].address.kind == Address::Kind::none) {
        slots_[index].address = allocate_temporary(size_of(index));
      }
      outputs.push_back(slots_[index].address);
    }

    if (node.operator_index < std::size(movements)) {
      add_movement(driver::NodeView(node), inputs, outputs.front());
    } else {
      add_node(device_->profile, plan_, node, {inputs, outputs, member.fault_code});
    }

    for (const uint32_t index : std::span(member.inputs, node.input_count)) {
      if (index != TN_SUBGRAPH_NO_TENSOR && --slots_[index].unread == 0 &&
          slots_[index].address.kind == Address::Kind::temporary) {
        spare_offsets_.emplace(size_of(index), slots_[index].address.offset);
      }
    }
  }

  uint64_t size_of(uint32_t index) const {
    const uint64_t size = extent(device_->profile, tensor(index).type);
    return (size + temporary_alignment - 1) / temporary_alignment * temporary_alignment;
  }

  Address allocate_temporary(uint64_t size) {
    if (const auto spare = spare_offsets_.find(size); spare != spare_offsets_.end()) {
      return {.kind = Address::Kind::temporary, .offset = spare_offsets_.extract(spare).mapped()};
    }
    const uint64_t offset = plan_.temporaries_size;
    plan_.temporaries_size = add_sizes(offset, size);
    return {.kind = Address::Kind::temporary, .offset = offset};
  }

  // This chip has no views, so each is a copy.
  void add_movement(const driver::NodeView& node, std::span<const Address> inputs, Address target) {
    const tn_tensor_type& input = node.input(0);
    tn_tensor_type from = input;
    tn_tensor_type to = node.output();
    Address source = inputs.front();
    if (node.name() == "concat") {
      add_concat(node, inputs, target);
      return;
    }
    if (node.name() == "reshape") {
      if (to.layout != TN_LAYOUT_DENSE) {
        driver::unsupported("the compiler needs the result of a reshape to be dense");
      }
      to = input;
      for (int64_t axis = to.rank, stride = 1; axis-- > 0; stride *= to.shape[axis]) {
        to.strides[axis] = stride;
      }
    } else if (node.name() == "transpose") {
      for (uint32_t axis = 0; axis < from.rank; ++axis) {
        from.strides[axis] = input.strides[node.integers("permutation")[axis]];
      }
    } else if (node.name() == "slice") {
      const int64_t axis = node.integer("axis");
      const int64_t start = node.integer("start");
      if (start < 0 || start >= input.shape[axis]) {
        breach("has a slice whose start is no index");
      }
      source.offset += start * input.strides[axis] * element_size(input.dtype);
      from.strides[axis] *= to.shape[axis] == 1 ? 1 : node.integer("step");
    }
    std::ranges::copy(to.shape, from.shape);
    add_copy(from, source, to, target);
  }

  void add_concat(const driver::NodeView& node, std::span<const Address> parts, Address target) {
    const int64_t axis = node.integer("axis");
    tn_tensor_type to = node.output();
    for (size_t part = 0; node.has_input(part); ++part) {
      to.shape[axis] = node.input(part).shape[axis];
      add_copy(node.input(part), parts[part], to, target);
      target.offset += to.shape[axis] * to.strides[axis] * element_size(to.dtype);
    }
  }

  void add_copy(tn_tensor_type from, Address source, tn_tensor_type to, Address target) {
    from.layout = TN_LAYOUT_STRIDED;
    to.layout = TN_LAYOUT_STRIDED;
    const tn_driver_node copy{.size = sizeof(copy),
                              .name = "copy",
                              .inputs = &from,
                              .outputs = &to,
                              .input_count = 1,
                              .output_count = 1};
    add_node(device_->profile, plan_, copy, {{source}, {target}});
  }

  Device* device_;
  const tn_subgraph* subgraph_;
  std::span<const tn_subgraph_node* const> nodes_;
  Plan plan_;
  std::vector<Slot> slots_;                          // by tensor
  std::multimap<uint64_t, uint64_t> spare_offsets_;  // of dead temporaries, by size
};

tn_status offer_node(tn_driver_device* handle, const tn_driver_node* node,
                     tn_subgraph_terms* out_terms) {
  return serve(handle, [&](Device& device) {
    check_node(device, *node);
    out_terms->only_between = is_light(node->name) ? 1 : 0;
    out_terms->checks_indices = device.profile.checks_indices ? 1 : 0;
  });
}

tn_status compile(tn_driver_device* handle, const tn_subgraph* subgraph,
                  tn_driver_plan_info* out_info, tn_driver_plan** out_plan) {
  // Returned without a message, so that the runtime's own stands.
  tn_status read_status = TN_OK;
  const tn_status status = serve(handle, [&](Device& device) {
    if (subgraph->node_count == 0 || subgraph->output_count == 0) {
      device.ledger.breach("the subgraph {} has no nodes or no outputs", subgraph->label);
    }
    try {
      *out_plan = publish(device, Compilation(device, *subgraph).run(), *out_info);
      device.ledger.add(Count::subgraphs, 1);
    } catch (const UnreadableConstant& failure) {
      read_status = failure.status;
    }
  });
  return status == TN_OK ? read_status : status;
}

}  // namespace

const tn_subgraphs_extension& subgraphs_extension() {
  static const tn_subgraphs_extension extension{
      .size = sizeof(extension),
      .operators = compiler_operators().data(),
      .operator_count = compiler_operators().size(),
      .offer_node = offer_node,
      .compile = compile,
  };
  return extension;
}

}  // namespace tenon::sim
