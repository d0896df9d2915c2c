#include "hal/compiler/schedule.h"

#include "hal/base/dtype.h"
#include "hal/collectives/nodes.h"
#include "hal/compiler/memory_plan.h"
#include "hal/device/fault_codes.h"

namespace tenon::hal {
namespace {

class Scheduler {
 public:
  Scheduler(Schedule& schedule, size_t binding_count)
      : schedule_(schedule),
        program_(*schedule.program),
        device_(*program_.device),
        symbols_(schedule.symbols),
        workspace_base_(binding_count),
        slots_(program_.storages.size()) {}

  void run() {
    for (size_t index = 0; index < program_.steps.size(); ++index) {
      for_each_temporary(program_.steps[index],
                         [&](Slot& slot, const Storage&) { slot.last_step = index; });
    }
    for (size_t index = 0; index < program_.steps.size(); ++index) {
      const Step& step = program_.steps[index];
      try {
        schedule_step(step, index);
      } catch (const Error& error) {
        throw error.within(step.node.title());
      }
      if (!program_.nanoseconds.empty()) {
        schedule_.actions.emplace_back(Lap{index});
      }
    }
    schedule_.workspace_size = memory_.total();
  }

 private:
  struct Slot {
    size_t last_step = 0;
    int64_t offset = 0;
    int64_t size = 0;  // 0 while it is not live
  };

  template <typename Visit>
  void for_each_temporary(const Step& step, Visit visit) {
    for (const std::vector<Operand>* operands : {&step.inputs, &step.outputs}) {
      for (const Operand& operand : *operands) {
        if (operand.dtype != 0 &&
            program_.storages[operand.storage].kind == Storage::Kind::temporary) {
          visit(slots_[operand.storage], program_.storages[operand.storage]);
        }
      }
    }
  }

  void schedule_step(const Step& step, size_t index) {
    if (step.host == nullptr && !step.node.comm && !has_elements(step.views(), symbols_)) {
      unsupported("an operand is empty");
    }
    for_each_temporary(step, [&](Slot& slot, const Storage& storage) {
      if (slot.size == 0) {
        slot.size = workspace_slot_size(device_, storage.size.evaluate(symbols_));
        slot.offset = memory_.allocate(slot.size);
      }
    });
    if (step.source != nullptr) {
      schedule_kernel(step);
    } else if (step.host != nullptr) {
      schedule_.actions.emplace_back(HostCall{&step, locate(step.inputs), locate(step.outputs)});
    } else if (step.node.comm) {
      schedule_.actions.emplace_back(collective_call(step));
    } else {
      const int64_t size = extent_of(step.outputs[0].evaluate(symbols_)).size();
      schedule_.actions.emplace_back(
          ByteCopy{locate(step.inputs[0]), locate(step.outputs[0]), size});
    }
    for_each_temporary(step, [&](Slot& slot, const Storage&) {
      if (slot.last_step == index && slot.size != 0) {
        memory_.free(slot.offset, std::exchange(slot.size, 0));
      }
    });
  }

  Location locate(const Operand& operand) const {
    if (operand.dtype == 0) {
      return {};
    }
    const Storage& storage = program_.storages[operand.storage];
    const int64_t offset =
        checked_multiply(operand.offset.evaluate(symbols_), element_size(operand.dtype));
    if (storage.kind == Storage::Kind::constant) {
      return {.offset = offset, .constant = storage.block};
    }
    if (storage.kind == Storage::Kind::binding) {
      return {storage.binding, offset};
    }
    return {workspace_base_, slots_[operand.storage].offset + offset};
  }

  std::vector<Location> locate(const std::vector<Operand>& operands) const {
    std::vector<Location> locations;
    locations.reserve(operands.size());
    for (const Operand& operand : operands) {
      locations.push_back(locate(operand));
    }
    return locations;
  }

  void schedule_kernel(const Step& step) {
    const KernelRequest request(device_, *step.source, step.node);
    KernelCall call{&step.node, request.plan(step.views(), symbols_), locate(step.inputs),
                    request.input_count()};
    call.operands.resize(call.input_count);
    std::ranges::move(locate(step.outputs), std::back_inserter(call.operands));

    const tn_driver_plan_info& info = call.plan->info();
    schedule_.is_reproducible = schedule_.is_reproducible && info.irreproducible == 0;
    if (info.workspace_size != 0) {
      const auto wanted = static_cast<int64_t>(std::min<uint64_t>(info.workspace_size, INT64_MAX));
      const int64_t size = workspace_slot_size(device_, wanted);
      call.workspace = {workspace_base_, memory_.allocate(size)};
      memory_.free(call.workspace.offset, size);
    }
    const std::optional<IndexSpec>& indices = step.node.schema->indices;
    if (indices && step.inputs[indices->input].dtype != 0) {
      if (info.checks_indices != 0) {
        call.fault_code = fault_code(step.node.title());
      } else {
        schedule_.actions.emplace_back(index_check(step, *indices));
      }
    } else if (step.node.body != nullptr && info.checks_indices != 0) {
      call.fault_code = fault_code(step.node.title());
    }

    if (schedule_.actions.empty() ||
        !std::holds_alternative<KernelBatch>(schedule_.actions.back())) {
      schedule_.actions.emplace_back(KernelBatch());
    }
    auto& batch = std::get<KernelBatch>(schedule_.actions.back());
    batch.may_fault = batch.may_fault || call.fault_code != 0;
    batch.calls.push_back(std::move(call));
  }

  CollectiveCall collective_call(const Step& step) const {
    const Operand input = step.inputs.empty() ? Operand() : step.inputs[0];
    const Operand& output = step.outputs[0];
    const tn_tensor_type input_type =
        input.dtype == 0 ? tn_tensor_type{} : input.evaluate(symbols_);
    const Collective collective = collective_of(step.node, input_type, output.evaluate(symbols_));
    const Seat seat = comm_of(step.node).seat();
    return {&step.node, collective, collective.source_parts(seat) == 0 ? Location() : locate(input),
            collective.target_parts(seat) == 0 ? Location() : locate(output)};
  }

  IndexCheck index_check(const Step& step, const IndexSpec& spec) const {
    const Node& node = step.node;
    const Operand& indices = step.inputs[spec.input];
    IndexCheck check{&node, locate(indices), indices.evaluate(symbols_)};
    const Dim& extent =
        spec.extent_attribute.empty()
            ? step.inputs[spec.target].shape.at(spec.axis ? *spec.axis : node.integer("axis"))
            : node.dim(spec.extent_attribute);
    const int64_t length = extent.evaluate(symbols_);
    const bool allows_negative =
        node.schema->find_attribute("negative_indices") && node.flag("negative_indices");
    check.lowest = allows_negative ? -length : 0;
    check.highest = spec.holds_lengths ? length : length - 1;
    if (!spec.exception_attribute.empty()) {
      check.exception = node.integer(spec.exception_attribute);
    }
    return check;
  }

  Schedule& schedule_;
  const Program& program_;
  Device& device_;
  std::span<const int64_t> symbols_;
  size_t workspace_base_;
  std::vector<Slot> slots_;  // by storage
  MemoryPlan memory_;
};

}  // namespace

int64_t workspace_slot_size(const Device& device, int64_t size) {
  // Two temporaries never share a cache line.
  constexpr int64_t least_alignment = 64;
  const DriverDevice::Limits& limits = device.limits();
  return round_up(checked_add(std::max<int64_t>(size, 1), limits.tail_padding),
                  std::max(limits.alignment, least_alignment));
}

Schedule make_schedule(std::shared_ptr<const Program> program, size_t binding_count,
                       std::span<const int64_t> symbols) {
  Schedule schedule{std::move(program), {symbols.begin(), symbols.end()}};
  Scheduler(schedule, binding_count).run();
  return schedule;
}

}  // namespace tenon::hal
