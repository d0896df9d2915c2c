#include "hal/compiler/step_emitter.h"

#include "hal/base/dtype.h"
#include "hal/collectives/nodes.h"
#include "hal/compiler/host_node.h"

namespace tenon::hal {
namespace {

Step copy_step(const Operand& source, const Operand& target) {
  // A step's node is read for its schema, attributes and shapes, and for which inputs it has.
  constexpr TensorId given = 1;
  const Node node{
      .schema = &builtin_schema("copy"), .inputs = {given}, .operand_shapes = {target.shape}};
  return {node, {source}, {target}};
}

// A copy moves bits, so a device without the dtype can use another of the same size.
tn_dtype dtype_for_copying(const DriverDevice& device, tn_dtype dtype) {
  for (const tn_dtype candidate : all_dtypes()) {
    if (!device.supports(dtype) && device.supports(candidate) && candidate != TN_BOOL &&
        element_size(candidate) == element_size(dtype)) {
      return candidate;
    }
  }
  return dtype;
}

}  // namespace

StepEmitter::StepEmitter(Program& program, const Ir& ir, Device* host,
                         std::vector<bool> is_misaligned)
    : program_(program),
      device_(*program.device),
      ir_(ir),
      host_(host),
      is_misaligned_(std::move(is_misaligned)),
      symbols_(largest_symbols(ir)) {
  for (size_t index = 0; index < ir.inputs.size() + ir.outputs.size(); ++index) {
    program_.storages.push_back({.kind = Storage::Kind::binding, .binding = index});
  }
}

Operand StepEmitter::constant(Constant& constant, const View& view) {
  const auto [entry, is_new] = plain_constants_.try_emplace(&constant, program_.storages.size());
  if (is_new) {
    program_.storages.push_back({.kind = Storage::Kind::constant, .constant = Ref(constant)});
  }
  return {view, entry->second};
}

Operand StepEmitter::temporary(const View& view) {
  program_.storages.push_back({.kind = Storage::Kind::temporary, .size = view.byte_count()});
  return {view, program_.storages.size() - 1};
}

bool StepEmitter::is_aligned(const Operand& operand) const {
  if (operand.dtype == 0) {
    return true;
  }
  const bool is_marked = operand.storage < is_misaligned_.size() && is_misaligned_[operand.storage];
  const Dim offset = operand.offset * element_size(operand.dtype);
  return !is_marked && offset.is_multiple_of(device_.limits().alignment);
}

bool StepEmitter::is_constant(const Operand& operand) const {
  return operand.dtype != 0 && program_.storages[operand.storage].kind == Storage::Kind::constant &&
         operand.offset.is_static() && is_static(operand.shape) && is_static(operand.strides);
}

bool StepEmitter::try_copy_kernel(Step& step, std::string& refusals) {
  Step attempt = step;
  const tn_dtype dtype = dtype_for_copying(*device_.driver(), step.inputs[0].dtype);
  attempt.inputs[0].dtype = dtype;
  attempt.outputs[0].dtype = dtype;
  for (const std::unique_ptr<KernelSource>& source : device_.kernel_sources()) {
    if (!source->find(*step.node.schema)) {
      continue;
    }
    try {
      if (has_elements(attempt.views(), symbols_)) {
        attempt.probe =
            KernelRequest(device_, *source, attempt.node).plan(attempt.views(), symbols_);
      }
      attempt.source = source.get();
      step = std::move(attempt);
      return true;
    } catch (const Error& error) {
      if (error.status() != TN_ERROR_UNSUPPORTED) {
        throw;
      }
      refusals += fmt::format("; {}: {}", source->placement(), error.what());
    }
  }
  return false;
}

void StepEmitter::copy(const Operand& source, const Operand& target) {
  if (is_empty(target.shape) || source.is_same_as(target)) {
    return;
  }
  Step step = copy_step(source, target);
  const bool is_plain = source.is_dense() && target.is_dense();
  // A kernel can join a batch, and never makes the stream wait over an offset.
  const bool prefers_kernel =
      device_.driver()->extensions().batch.size != 0 || device_.limits().copy_alignment > 1;
  std::string refusals;
  if ((is_plain && !prefers_kernel) || try_copy_kernel(step, refusals) || is_plain) {
    program_.steps.push_back(std::move(step));
  } else if (host_ != nullptr) {
    run_on_host(std::move(step));
    program_.reports.push_back({"copy", "", "host", "the runtime needs a strided copy" + refusals});
  } else {
    unsupported(
        "{} has no strided copy for {} from strides {} to {}{}; the option fallback would "
        "allow the host",
        device_.name(), source.text(), to_text(source.strides), to_text(target.strides), refusals);
  }
}

void StepEmitter::pack_constants(Step& step, const KernelRequest& request) {
  std::vector<bool> constants;
  for (const Operand& input : step.inputs) {
    constants.push_back(is_constant(input));
  }
  // The driver is asked about the compact form, as it was when the node was placed.
  const std::vector<Packing> packings =
      request.choose_packing(request.compact(step.views(), symbols_), constants, symbols_);
  for (size_t index = 0; index < packings.size(); ++index) {
    if (packings[index].layout == 0) {
      continue;
    }
    Operand& input = step.inputs[index];
    program_.storages.push_back({.kind = Storage::Kind::constant,
                                 .constant = program_.storages[input.storage].constant,
                                 .packing = packings[index],
                                 .packed_view = static_cast<const View&>(input)});
    input = {View::dense(input), program_.storages.size() - 1};
    input.private_layout = packings[index].layout;
  }
}

bool StepEmitter::try_plan(Step& step, const KernelRequest& request) {
  try {
    step.probe = request.plan(step.views(), symbols_);
    return true;
  } catch (const Error& error) {
    if (error.status() != TN_ERROR_UNSUPPORTED) {
      throw;
    }
    return false;
  }
}

// Gives operands new temporaries with the views that are `wanted`, and tells whether there were
// any.
template <typename InputRule, typename OutputRule>
bool StepEmitter::move_operands(Step& step, const OperandViews& wanted,
                                const InputRule& should_move_input,
                                const OutputRule& should_move_output) {
  const size_t storages = program_.storages.size();
  for (size_t index = 0; index < step.outputs.size(); ++index) {
    Operand& output = step.outputs[index];
    if (should_move_output(output, wanted.outputs[index])) {
      output = temporary(wanted.outputs[index]);
    }
  }
  for (size_t index = 0; index < step.inputs.size(); ++index) {
    Operand& input = step.inputs[index];
    if (step.node.schema->updated_input == index) {
      input = step.outputs[0];
    } else if (input.dtype != 0 && input.private_layout == 0 &&
               should_move_input(input, wanted.inputs[index])) {
      input = temporary(wanted.inputs[index]);
    }
  }
  return program_.storages.size() > storages;
}

// Moves as few operands as it can find for the kernel to accept them.
void StepEmitter::fit_to_kernel(Step& step, const KernelRequest& request, const Order& followed) {
  const OperandViews compact = request.compact(step.views(), symbols_);
  OperandViews ordered = compact;
  for (std::vector<View>* views : {&ordered.inputs, &ordered.outputs}) {
    for (View& view : *views) {
      if (!followed.empty() && view.rank() == followed.size()) {
        view = View::ordered(view, followed);
      }
    }
  }
  const bool is_copy = step.node.schema->name == "copy";
  const auto never = [](const Operand&, const View&) { return false; };
  const auto is_unusable = [&](const Operand& operand, const View&) {
    return !is_copy && (!is_aligned(operand) || operand.may_have_negative_stride());
  };
  const auto is_crossed = [&](const Operand& operand, const View& wanted) {
    return !lies_like(operand, wanted, symbols_);
  };
  const auto is_loose = [](const Operand& operand, View wanted) {
    wanted.offset = operand.offset;
    return !wanted.is_same_as(operand);
  };
  const auto accepts = [&](const OperandViews& wanted, const auto& inputs, const auto& outputs) {
    Step attempt = step;
    if (!move_operands(attempt, wanted, inputs, outputs) || !try_plan(attempt, request)) {
      return false;
    }
    step = std::move(attempt);
    return true;
  };

  move_operands(step, ordered, is_unusable, is_unusable);
  if (!has_elements(step.views(), symbols_) || try_plan(step, request) ||
      accepts(ordered, is_crossed, is_crossed) || accepts(compact, never, is_loose) ||
      accepts(compact, is_loose, never)) {
    return;
  }
  move_operands(step, compact, is_loose, is_loose);
  step.probe = request.plan(step.views(), symbols_);
}

std::vector<Operand> StepEmitter::run_kernel(Step step, const Order& followed) {
  const KernelRequest request(device_, *step.source, step.node);
  if (has_elements(step.views(), symbols_)) {
    pack_constants(step, request);
  }
  const std::vector<Operand> given_inputs = step.inputs;
  fit_to_kernel(step, request, followed);
  for (size_t index = 0; index < step.inputs.size(); ++index) {
    if (step.inputs[index].dtype != 0) {
      copy(given_inputs[index], step.inputs[index]);
    }
  }
  program_.steps.push_back(std::move(step));
  return program_.steps.back().outputs;
}

// A collective takes only dense operands.
void StepEmitter::run_collective(Step step) {
  comm_of(step.node).require_serves(device_);
  for (Operand& input : step.inputs) {
    if (!input.is_dense()) {
      const Operand given = std::exchange(input, temporary(View::dense(input)));
      copy(given, input);
    }
  }
  const Operand wanted = step.outputs[0];
  const Operand result = wanted.is_dense() ? wanted : temporary(View::dense(wanted));
  step.outputs[0] = result;
  program_.steps.push_back(std::move(step));
  copy(result, wanted);
}

void StepEmitter::run_on_host(Step step) {
  std::vector<Constant*> constants;
  for (const Operand& input : step.inputs) {
    constants.push_back(is_constant(input) ? program_.storages[input.storage].constant.get()
                                           : nullptr);
  }
  step.host = std::make_shared<HostNode>(*host_, ir_.symbols, step, constants);
  // The host holds its own copy of a constant, so the device needs none.
  for (size_t index = 0; index < constants.size(); ++index) {
    if (constants[index] != nullptr) {
      step.inputs[index] = {};
    }
  }
  program_.steps.push_back(std::move(step));
}

}  // namespace tenon::hal
