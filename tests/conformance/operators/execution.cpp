#include "tests/conformance/operators/execution.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>

#include "tests/conformance/operators/tolerance.h"

namespace tenon::conformance {
namespace {

struct Poison {
  uint8_t read;     // around what the operator only reads
  uint8_t written;  // in and around what it writes
};

// The first is NaN in every float dtype. The second differs, so that a result which is left
// unwritten, or which depends on the poison, cannot be right both times. Its two bytes differ
// too: a kernel that runs past the end of its operands may copy one guard to the other, as relu
// does.
constexpr std::array<Poison, 2> poisons = {{{0xFF, 0xFF}, {0x5A, 0xA5}}};

bool is_bound(const TrialInput& input) {
  return input.source != Source::constant && input.source != Source::transposed_constant;
}

// The memory of one launch.
class Launch {
 public:
  Launch(const Device& device, Stream stream, const Trial& trial, const Tensors& data,
         Poison poison)
      : device_(device), stream_(std::move(stream)), trial_(trial), poison_(poison) {
    for (size_t index = 0; index < data.size(); ++index) {
      const TrialInput& input = trial.inputs[index];
      if (input.source == Source::memory) {
        const uint8_t byte = trial.overwritten.contains(index) ? poison.written : poison.read;
        inputs_.emplace_back(index, guarded(data[index].type(), input.layout, byte, &data[index]));
      }
      if (input.source == Source::scalar) {
        bindings_.push_back(Binding::scalar(data[index].bytes().data()));
      } else if (is_bound(input)) {
        bindings_.push_back(inputs_.back().second.binding());
      }
    }
  }

  // Gives the status of the work.
  tn_status run(const Operator& compiled, const std::vector<tn_tensor_type>& output_types) {
    std::vector<Binding> targets;
    for (size_t index = 0; index < output_types.size(); ++index) {
      if (!trial_.replaced_by(index)) {
        outputs_.emplace_back(index,
                              guarded(output_types[index], trial_.output_layout, poison_.written));
        targets.push_back(outputs_.back().second.binding());
      }
    }
    const auto workspace_size = static_cast<int64_t>(compiled.workspace_size());
    if (workspace_size != 0) {
      workspace_ = guarded(dense(TN_U8, {workspace_size}), Layout::dense, poison_.written);
    }
    return to_status([&] {
      compiled.launch(stream_, bindings_, targets, {},
                      workspace_ ? workspace_->binding() : Binding());
      stream_.synchronize();
    });
  }

  // Reads the outputs, and checks that nothing else changed.
  Tensors collect() {
    std::map<size_t, Tensor> by_output;
    for (auto& [index, buffer] : inputs_) {
      const std::string what = "the input '" + trial_.operand(trial_.inputs[index]).name + "'";
      if (trial_.overwritten.contains(index)) {
        by_output.emplace(trial_.overwritten.at(index), buffer.read_output(stream_, what));
      } else {
        buffer.check_unchanged(stream_, what);
      }
    }
    for (auto& [index, buffer] : outputs_) {
      const std::string& name = trial_.schema->outputs[index].name;
      by_output.emplace(index, buffer.read_output(stream_, "the output '" + name + "'"));
    }
    if (workspace_) {
      workspace_->read_output(stream_, "the workspace");
    }
    Tensors results;
    for (auto& [index, tensor] : by_output) {
      results.push_back(std::move(tensor));
    }
    return results;
  }

 private:
  GuardedBuffer guarded(const tn_tensor_type& type, Layout layout, uint8_t poison,
                        const Tensor* contents = nullptr) const {
    GuardedBuffer buffer(device_, type, layout, poison);
    buffer.upload(stream_, contents);
    return buffer;
  }

  const Device& device_;
  Stream stream_;
  const Trial& trial_;
  Poison poison_;
  std::vector<std::pair<size_t, GuardedBuffer>> inputs_;  // with their index in the trial
  std::vector<Binding> bindings_;
  std::vector<std::pair<size_t, GuardedBuffer>> outputs_;  // with their index in the schema
  std::optional<GuardedBuffer> workspace_;
};

void check_repeated(const Trial& trial, const Tensors& first, const Tensors& second) {
  for (size_t output = 0; output < first.size(); ++output) {
    if (first[output].bytes() == second[output].bytes()) {
      continue;
    }
    size_t index = 0;
    while (first[output].bits(index) == second[output].bits(index)) {
      ++index;
    }
    throw Failure(fmt::format(
        "{}{} is {} ({:#x}) in one launch and {} ({:#x}) in the next, on other memory with other "
        "poison",
        trial.schema->outputs[output].name, first[output].place(index), first[output].show(index),
        first[output].bits(index), second[output].show(index), second[output].bits(index)));
  }
}

void check_accepted_work(tn_status status) {
  if (status != TN_OK) {
    throw Error(status, fmt::format("it was accepted, but its launch failed with '{}': {}",
                                    tn_status_name(status), tn_error_message()));
  }
}

void check_bad_index(const Stream& stream, tn_status status) {
  if (status == TN_OK) {
    throw Failure("an index is out of range, but neither the launch nor the wait reported it");
  }
  if (status != TN_ERROR_OUT_OF_RANGE) {
    check_accepted_work(status);
  }
  stream.clear_error();
}

Operator run_trial(Context& context, const Stream& stream, const Trial& trial) {
  Session& session = context.session;
  const Tensors inputs = make_inputs(trial, context.random);
  std::vector<tn_tensor_type> types;
  Operator compiled =
      compile_or_decline(build_graph(session.runtime(), trial, inputs, types), session.device());
  if (const uint64_t nodes = compiled.count("node"); nodes != 0) {
    context.placement = compiled.query("node.placement", nodes - 1).text();
  }

  Launch first(session.device(), stream, trial, inputs, poisons[0]);
  const tn_status status = first.run(compiled, types);
  if (trial.bad_index != BadIndex::none) {
    check_bad_index(stream, status);
    first.collect();
    return compiled;
  }
  check_accepted_work(status);
  const Tensors outputs = first.collect();
  const std::vector<Expectation> expected = expect(session, trial, inputs);
  check_outputs(trial, inputs, outputs, expected);

  // The first launch's memory is still held, so a plan that kept its addresses shows.
  Launch second(session.device(), stream, trial, inputs, poisons[1]);
  check_accepted_work(second.run(compiled, types));
  if (compiled.query("reproducible").integer() != 0) {
    check_repeated(trial, outputs, second.collect());
  } else {
    check_outputs(trial, inputs, second.collect(), expected);
  }
  return compiled;
}

}  // namespace

void run_trials(Context& context, const std::vector<Trial>& trials) {
  const Stream stream(context.session.device());
  std::vector<Operator> kept;
  for (const Trial& trial : trials) {
    try {
      kept.push_back(run_trial(context, stream, trial));
    } catch (const Unsupported&) {
      throw;
    } catch (const Failure& failure) {
      throw Failure(describe(trial) + ": " + failure.what());
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(describe(trial) + ": " + error.what());
    }
  }
}

}  // namespace tenon::conformance
