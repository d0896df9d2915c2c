#include "drivers/sim/plans.h"

#include <algorithm>

#include "drivers/sim/device.h"
#include "drivers/sim/kernels.h"
#include "drivers/sim/library.h"
#include "drivers/sim/packing.h"
#include "kernels/portable/planning/planner.h"

namespace tenon::sim {
namespace {

using portable::Place;

void redirect(std::span<portable::Launch> launches, Place from, Place to) {
  for (portable::Launch& launch : launches) {
    for (Place& place : launch.buffers) {
      if (place.kind == from.kind && place.position == from.position) {
        place = to;
      }
    }
  }
}

// Unpacks the weight into the workspace, behind what the product itself needs, and multiplies.
portable::Recipe plan_packed(const Profile& profile, tn_driver_node node) {
  const Fractal fractal(profile, node.inputs[weight_input]);
  std::vector<tn_tensor_type> inputs(node.inputs, node.inputs + node.input_count);
  inputs[weight_input] = fractal.unpacked_type();
  node.inputs = inputs.data();
  portable::Recipe recipe = portable::plan(node);

  const tn_tensor_type packed = fractal.packed_view();
  const tn_tensor_type unpacked = fractal.unpacked_view();
  portable::Recipe unpacking = portable::plan({.size = sizeof(tn_driver_node),
                                               .name = "copy",
                                               .inputs = &packed,
                                               .outputs = &unpacked,
                                               .input_count = 1,
                                               .output_count = 1});

  constexpr uint64_t word = sizeof(uint64_t);
  const Place weight{Place::Kind::input, weight_input};
  const Place matrix{Place::Kind::workspace, (recipe.workspace_size + word - 1) / word * word};
  redirect(unpacking.launches, {Place::Kind::input, 0}, weight);
  redirect(unpacking.launches, {Place::Kind::output, 0}, matrix);
  redirect(recipe.launches, weight, matrix);
  recipe.launches.insert(recipe.launches.begin(), unpacking.launches.begin(),
                         unpacking.launches.end());
  recipe.workspace_size = matrix.position + fractal.size();
  return recipe;
}

portable::Recipe make_recipe(const Profile& profile, const tn_driver_node& node) {
  try {
    const bool is_packed =
        node.input_count > weight_input && node.inputs[weight_input].layout == fractal_layout;
    return is_packed ? plan_packed(profile, node) : portable::plan(node);
  } catch (const portable::Unsupported& refusal) {
    driver::unsupported("{}", refusal.what());
  }
}

Address locate(const Place& place, const NodeOperands& operands) {
  switch (place.kind) {
    case Place::Kind::input:
      return operands.inputs[place.position];
    case Place::Kind::output:
      return operands.outputs[place.position];
    case Place::Kind::workspace:
      return {.kind = Address::Kind::scratch, .offset = place.position};
    default:
      return {};
  }
}

// The operands of one launch, checked against the device's demands and against each other.
class Operands {
 public:
  Operands(Device& device, const Plan& plan, const tn_driver_launch& launch, Job& job)
      : device_(&device), plan_(&plan), job_(&job) {
    const uint64_t padding = device.profile.tail_padding;
    for (size_t index = 0; index < plan.input_extents.size(); ++index) {
      inputs_.push_back(bind(launch.inputs[index], plan.input_extents[index], padding));
    }
    for (size_t index = 0; index < plan.output_extents.size(); ++index) {
      const Bytes output = bind(launch.outputs[index], plan.output_extents[index], padding);
      check_apart(output, index == 0 && plan.may_run_in_place);
      outputs_.push_back(output);
    }
    job.workspace = bind(launch.workspace, plan.temporaries_size + plan.scratch_size, 0);
    check_apart(job.workspace, false);
  }

  // A kernel reaches only its operand's own bytes.
  Port port(const Address& address) const {
    switch (address.kind) {
      case Address::Kind::input:
        return {inputs_[address.index], address.offset, false};
      case Address::Kind::constant:
        return {plan_->constants[address.index]->bytes(), address.offset, false};
      case Address::Kind::output:
        return {outputs_[address.index], address.offset};
      case Address::Kind::temporary:
        return {job_->workspace.first(plan_->temporaries_size), address.offset};
      case Address::Kind::scratch:
        return {job_->workspace.last(plan_->scratch_size), address.offset};
      default:
        return {};
    }
  }

 private:
  using Bytes = std::span<std::byte>;

  Bytes bind(tn_driver_binding binding, uint64_t extent, uint64_t padding) {
    if (extent == 0) {
      return {};
    }
    if (!plan_->takes_any_offset && binding.offset % device_->profile.alignment != 0) {
      device_->ledger.breach("an operand of {} is at offset {}, which is not aligned to {} bytes",
                             plan_->label, binding.offset, device_->profile.alignment);
    }
    const Range range = resolve(*device_, binding, extent, "an operand");
    if (range.buffer->bytes().size() - binding.offset - extent < padding) {
      device_->ledger.breach("an operand of {} lacks its {} bytes of tail padding", plan_->label,
                             padding);
    }
    job_->in_use.push_back(range.buffer);
    return range.bytes;
  }

  void check_apart(Bytes written, bool may_be_an_input) const {
    const auto overlaps = [&](Bytes other) {
      return std::less()(written.data(), other.data() + other.size()) &&
             std::less()(other.data(), written.data() + written.size());
    };
    const auto clashes_with_input = [&](Bytes input) {
      const bool is_same = input.data() == written.data() && input.size() == written.size();
      return overlaps(input) && !(is_same && may_be_an_input);
    };
    if (std::ranges::any_of(inputs_, clashes_with_input) ||
        std::ranges::any_of(outputs_, overlaps)) {
      device_->ledger.breach("what {} writes overlaps another of its operands", plan_->label);
    }
  }

  Device* device_;
  const Plan* plan_;
  Job* job_;
  std::vector<Bytes> inputs_;
  std::vector<Bytes> outputs_;
};

Job make_job(Device& device, const tn_driver_launch& launch) {
  const std::shared_ptr<const Plan> plan = device.plans.find(launch.plan);
  Job job{.label = launch.label == nullptr ? plan->label : launch.label, .in_use = {plan}};
  const Operands operands(device, *plan, launch, job);
  for (const Plan::Call& call : plan->calls) {
    Job::Step step{call.kernel, call.block_count, call.arguments, {}, call.fault_code};
    for (const Address& address : call.buffers) {
      step.ports.push_back(operands.port(address));
    }
    job.steps.push_back(std::move(step));
  }
  return job;
}

}  // namespace

uint64_t extent(const Profile& profile, const tn_tensor_type& type) {
  if (type.layout == fractal_layout) {
    return Fractal(profile, type).size();
  }
  uint64_t elements = 1;
  for (uint32_t axis = 0; type.dtype != 0 && axis < type.rank; ++axis) {
    elements += (type.shape[axis] - 1) * type.strides[axis];
  }
  return elements * element_size(type.dtype);
}

uint64_t add_sizes(uint64_t first, uint64_t second) {
  int64_t sum = 0;
  if (__builtin_add_overflow(first, second, &sum)) {
    driver::unsupported("the workspace would overflow 64 bits");
  }
  return sum;
}

void add_node(const Profile& profile, Plan& plan, const tn_driver_node& node,
              const NodeOperands& operands) {
  const portable::Recipe recipe = make_recipe(profile, node);
  for (const portable::Launch& launch : recipe.launches) {
    Plan::Call call{kernels::find_built_kernel(launch.variant, portable::revision()),
                    launch.block_count,
                    launch.arguments,
                    {},
                    operands.fault_code};
    for (const Place& place : launch.buffers) {
      call.buffers.push_back(locate(place, operands));
    }
    plan.calls.push_back(std::move(call));
  }
  plan.scratch_size = std::max(plan.scratch_size, recipe.workspace_size);
  plan.checks_indices = plan.checks_indices || (recipe.checks_indices && profile.checks_indices);
}

tn_driver_plan* publish(Device& device, Plan plan, tn_driver_plan_info& info) {
  info.workspace_size = add_sizes(plan.temporaries_size, plan.scratch_size);
  info.checks_indices = plan.checks_indices ? 1 : 0;
  return device.plans.add(std::make_shared<const Plan>(std::move(plan)));
}

tn_status create_plan(tn_driver_device* handle, const tn_driver_node* node,
                      tn_driver_plan_info* out_info, tn_driver_plan** out_plan) {
  return serve(handle, [&](Device& device) {
    const Profile& profile = device.profile;
    check_canonical(device, *node, library_operators());
    check_limits(profile, *node);
    check_layouts(profile, *node);
    const bool has_label = node->label != nullptr && *node->label != '\0';
    Plan plan{.label = has_label ? node->label : node->name,
              .may_run_in_place = may_run_in_place(node->name)};
    NodeOperands operands;
    for (uint32_t index = 0; index < node->input_count; ++index) {
      operands.inputs.push_back({Address::Kind::input, index});
      plan.input_extents.push_back(extent(profile, node->inputs[index]));
    }
    for (uint32_t index = 0; index < node->output_count; ++index) {
      operands.outputs.push_back({Address::Kind::output, index});
      plan.output_extents.push_back(extent(profile, node->outputs[index]));
    }
    add_node(profile, plan, *node, operands);
    *out_plan = publish(device, std::move(plan), *out_info);
  });
}

void destroy_plan(tn_driver_device* handle, tn_driver_plan* plan) {
  serve_release(handle, [&](Device& device) {
    device.expect_unused(device.plans.remove(plan).use_count() > 1,
                         "a plan is destroyed while work still uses it");
  });
}

tn_status launch(tn_driver_device* handle, tn_driver_stream* stream,
                 const tn_driver_launch* launch) {
  return serve(handle, [&](Device& device) {
    const bool checks_indices = device.plans.find(launch->plan)->checks_indices;
    submit(device, stream, make_job(device, *launch),
           {checks_indices, launch->fault, launch->fault_code});
  });
}

}  // namespace tenon::sim
