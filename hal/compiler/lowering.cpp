// Gives each tensor of a placed graph its storage: a binding where it can, so that results and
// state are written in place, and otherwise its place in a concatenation, or a temporary.
#include <algorithm>

#include "hal/compiler/step_emitter.h"
#include "hal/compiler/view_nodes.h"

namespace tenon::hal {
namespace {

// The last use of what must outlast every node.
constexpr size_t after_all_nodes = SIZE_MAX;

class Lowering {
 public:
  Lowering(const PlacedGraph& graph, Program& program, Device* host,
           const std::vector<bool>& is_misaligned, bool keeps_layouts)
      : ir_(graph.ir),
        placements_(graph.placements),
        program_(program),
        emitter_(program, ir_, host, is_misaligned),
        is_live_(ir_.live_nodes()),
        last_use_(ir_.tensors.size()),
        homes_(ir_.tensors.size()),
        destinations_(ir_.tensors.size()) {
    if (keeps_layouts) {
      layouts_.emplace(graph, *program.device, is_live_);
    }
  }

  void run() {
    find_last_uses();
    find_destinations();
    find_parts();
    for (size_t index = 0; index < ir_.inputs.size(); ++index) {
      settle(ir_.inputs[index].tensor, input_binding(index));
    }
    for (TensorId id = 1; id < ir_.tensors.size(); ++id) {
      if (const Tensor& tensor = ir_.tensors[id]; tensor.constant) {
        settle(id, emitter_.constant(*tensor.constant, *tensor.constant_view));
      }
    }
    for (position_ = 0; position_ < ir_.nodes.size(); ++position_) {
      if (!is_live_[position_]) {
        continue;
      }
      try {
        lower_node(ir_.nodes[position_], placements_[position_]);
      } catch (const Error& error) {
        throw error.within(ir_.nodes[position_].title());
      }
    }
    deliver_results();
  }

 private:
  Operand input_binding(size_t index) const {
    return emitter_.binding(index, ir_.view_of(ir_.inputs[index]));
  }

  Operand output_binding(size_t index) const {
    return emitter_.binding(ir_.inputs.size() + index, ir_.view_of(ir_.outputs[index]));
  }

  bool is_state(size_t storage) const {
    return storage < ir_.inputs.size() && ir_.inputs[storage].update != TN_NO_TENSOR;
  }

  void find_last_uses() {
    for (size_t index = 0; index < ir_.nodes.size(); ++index) {
      for (const TensorId input : ir_.nodes[index].inputs) {
        last_use_[input] = is_live_[index] ? index : last_use_[input];
      }
    }
    for (const Port& port : ir_.outputs) {
      last_use_[port.tensor] = after_all_nodes;
    }
    for (const Port& port : ir_.inputs) {
      last_use_[port.update] = after_all_nodes;
    }
  }

  // Where each result is wanted in the end, seen back through the reshapes that lead there.
  void find_destinations() {
    for (size_t index = 0; index < ir_.outputs.size(); ++index) {
      destinations_[ir_.outputs[index].tensor] = output_binding(index);
    }
    for (size_t index = 0; index < ir_.inputs.size(); ++index) {
      destinations_[ir_.inputs[index].update] = input_binding(index);
    }
    for (size_t index = ir_.nodes.size(); index-- > 0;) {
      const Node& node = ir_.nodes[index];
      const std::optional<Operand>& result = destinations_[node.outputs[0]];
      if (node.schema->name == "reshape" && result && result->is_dense() &&
          !destinations_[node.inputs[0]]) {
        destinations_[node.inputs[0]] = {View::dense(ir_.tensors[node.inputs[0]]), result->storage};
      }
    }
  }

  void find_parts() {
    std::vector<bool> is_bound;
    for (const std::optional<Operand>& destination : destinations_) {
      is_bound.push_back(destination.has_value());
    }
    parts_ =
        layouts_ ? layouts_->find_parts(is_bound) : std::vector<Layouts::Part>(is_bound.size());
  }

  void settle(TensorId id, const Operand& home) {
    homes_[id] = home;
    busy_until_.resize(program_.storages.size());
    busy_until_[home.storage] = std::max(busy_until_[home.storage], last_use_[id]);
  }

  // Whether the step's output may overwrite `target`: nothing reads that storage later, and the
  // step itself reads it only through inputs that `may_alias` allows and that are `target` exactly.
  template <typename MayAlias>
  bool can_overwrite(const Operand& target, const Step& step, MayAlias may_alias) const {
    if (busy_until_[target.storage] > position_) {
      return false;
    }
    // A run on the host fetches all of its inputs before it writes anything.
    if (placements_[position_].is_on_host && step.node.body != nullptr) {
      return true;
    }
    for (size_t index = 0; index < step.inputs.size(); ++index) {
      const Operand& input = step.inputs[index];
      if (input.dtype != 0 && input.storage == target.storage &&
          !(may_alias(index) && input.is_same_as(target))) {
        return false;
      }
    }
    return true;
  }

  Operand choose_home(const Step& step, size_t output) {
    const Schema& schema = *step.node.schema;
    const TensorId id = step.node.outputs[output];
    if (output == 0 && schema.updated_input) {
      const Operand& data = step.inputs[*schema.updated_input];
      const bool is_temporary = program_.storages[data.storage].kind == Storage::Kind::temporary;
      const auto is_data = [&](size_t input) { return input == schema.updated_input; };
      if ((is_temporary || is_state(data.storage)) && data.is_injective() &&
          can_overwrite(data, step, is_data)) {
        return data;
      }
    }
    if (const std::optional<Operand>& destination = destinations_[id]) {
      const auto may_alias = [&](size_t input) {
        return schema.input(input).overwritten_by == output;
      };
      // An earlier output of this step may have taken the storage, to update it in place.
      const bool is_taken =
          std::ranges::count(step.outputs, destination->storage, &Operand::storage) != 0;
      if (!is_taken && can_overwrite(*destination, step, may_alias)) {
        return *destination;
      }
    }
    if (!layouts_ || schema.updated_input || placements_[position_].is_on_host) {
      return emitter_.temporary(View::dense(ir_.tensors[id]));
    }
    const Order order = layouts_->choose(step, output);
    const View view = in_order(ir_.tensors[id], order);
    if (parts_[id].whole != TN_NO_TENSOR) {
      const Operand part = place_in_whole(id, order);
      if (schema.name == "concat" || can_write_part(step, part, view)) {
        return part;
      }
    }
    return emitter_.temporary(view);
  }

  // The first part to be computed gives the whole its storage, and its order.
  Operand place_in_whole(TensorId id, const Order& order) {
    const auto& [whole, start] = parts_[id];
    if (homes_[whole].dtype == 0) {
      const Order& chosen = order.empty() ? layouts_->wish(whole) : order;
      settle(whole, emitter_.temporary(in_order(ir_.tensors[whole], chosen)));
    }
    Operand part = homes_[whole];
    for (size_t axis = 0; axis < start.size(); ++axis) {
      part = {part.sliced(axis, start[axis], ir_.tensors[id].shape[axis], 1), part.storage};
    }
    return part;
  }

  // Parts interleave, and a driver is promised that the range of an output overlaps no operand's.
  bool can_write_part(const Step& step, const Operand& part, const View& own_view) const {
    const auto shares_storage = [&](const Operand& operand) {
      return operand.dtype != 0 && operand.storage == part.storage;
    };
    return std::ranges::none_of(step.inputs, shares_storage) &&
           std::ranges::none_of(step.outputs, shares_storage) &&
           (step.source == nullptr || lies_like(part, own_view, symbols_));
  }

  void lower_node(const Node& node, const Placement& placement) {
    Step step{.node = node, .source = placement.source};
    for (const TensorId input : node.inputs) {
      step.inputs.push_back(homes_[input]);
    }
    if (is_view_node(node)) {
      if (const std::optional<View> view = view_result(ir_, node, step.inputs[0])) {
        settle(node.outputs[0], {*view, step.inputs[0].storage});
        return;
      }
    }
    for (size_t index = 0; index < step.inputs.size(); ++index) {
      Operand& input = step.inputs[index];
      input = {input.broadcast_to(node.operand_shapes[index]), input.storage};
    }
    for (size_t index = 0; index < node.outputs.size(); ++index) {
      step.outputs.push_back(choose_home(step, index));
      settle(node.outputs[index], step.outputs.back());
    }

    if (node.schema->name == "copy") {
      emitter_.copy(step.inputs[0], step.outputs[0]);
    } else if (node.schema->name == "reshape") {
      lower_moving_reshape(step);
    } else if (node.schema->name == "concat") {
      lower_concat(step);
    } else if (node.comm) {
      emitter_.run_collective(std::move(step));
    } else if (placement.is_on_host) {
      emitter_.run_on_host(std::move(step));
    } else {
      lower_kernel(std::move(step));
    }
  }

  void lower_kernel(Step step) {
    const std::optional<size_t> updated = step.node.schema->updated_input;
    if (updated) {
      emitter_.copy(step.inputs[*updated], step.outputs[0]);
      step.inputs[*updated] = step.outputs[0];
    }
    const Order followed = layouts_ ? layouts_->followed(step) : Order{};
    const std::vector<Operand> results = emitter_.run_kernel(std::move(step), followed);
    for (size_t index = 0; index < results.size(); ++index) {
      // A result stays where the kernel would have it, until something needs it elsewhere.
      const TensorId id = ir_.nodes[position_].outputs[index];
      if (layouts_ && !updated) {
        settle(id, results[index]);
      } else {
        emitter_.copy(results[index], homes_[id]);
      }
    }
  }

  void lower_moving_reshape(const Step& step) {
    const Operand& input = step.inputs[0];
    const Operand& output = step.outputs[0];
    if (const std::optional<View> target = output.reshaped(input.shape)) {
      emitter_.copy(input, {*target, output.storage});
      return;
    }
    const Operand dense = emitter_.temporary(View::dense(input));
    emitter_.copy(input, dense);
    emitter_.copy({View::dense(output), dense.storage}, output);
  }

  void lower_concat(const Step& step) {
    const int64_t axis = step.node.integer("axis");
    const Operand& output = step.outputs[0];
    Dim start = 0;
    for (Operand part : step.inputs) {
      const Operand target{output.sliced(axis, start, part.shape[axis], 1), output.storage};
      // What was computed in another place of the same whole could overlap the target's range.
      if (part.storage == target.storage && !part.is_same_as(target)) {
        const Operand saved = emitter_.temporary(View::dense(part));
        emitter_.copy(std::exchange(part, saved), saved);
      }
      emitter_.copy(part, target);
      start = start + part.shape[axis];
    }
  }

  // Copies whatever was not computed in its binding. Outputs go first, as they may read old state.
  void deliver_results() {
    for (size_t index = 0; index < ir_.outputs.size(); ++index) {
      emitter_.copy(homes_[ir_.outputs[index].tensor], output_binding(index));
    }
    std::vector<std::pair<Operand, Operand>> updates;
    for (size_t index = 0; index < ir_.inputs.size(); ++index) {
      if (!is_state(index)) {
        continue;
      }
      Operand value = homes_[ir_.inputs[index].update];
      const Operand state = input_binding(index);
      // A value that lies in state, as in a swap, could be overwritten before it is read.
      if (is_state(value.storage) && !value.is_same_as(state)) {
        const Operand saved = emitter_.temporary(View::dense(value));
        emitter_.copy(std::exchange(value, saved), saved);
      }
      updates.emplace_back(value, state);
    }
    for (const auto& [value, state] : updates) {
      emitter_.copy(value, state);
    }
  }

  const Ir& ir_;
  const std::vector<Placement>& placements_;
  Program& program_;
  StepEmitter emitter_;
  std::vector<bool> is_live_;
  std::vector<int64_t> symbols_ = largest_symbols(ir_);
  std::optional<Layouts> layouts_;  // if they are kept
  size_t position_ = 0;             // of the node being lowered

  std::vector<size_t> last_use_;  // these four by tensor
  std::vector<Operand> homes_;
  std::vector<std::optional<Operand>> destinations_;
  std::vector<Layouts::Part> parts_;
  std::vector<size_t> busy_until_ = std::vector<size_t>(program_.storages.size());  // by storage
};

}  // namespace

Program lower(PlacedGraph graph, Device& device, Device* host,
              const std::vector<bool>& is_misaligned, bool keeps_layouts) {
  Program program{.device = Ref(device), .reports = std::move(graph.reports)};
  for (const Placement& placement : graph.placements) {
    if (placement.own_source != nullptr) {
      program.own_sources.push_back(placement.own_source);
    }
  }
  Lowering(graph, program, host, is_misaligned, keeps_layouts).run();
  return program;
}

}  // namespace tenon::hal
