#include "hal/compiler/placement.h"

#include <algorithm>
#include <map>

#include "hal/compiler/subgraph_source.h"
#include "hal/compiler/view_nodes.h"
#include "hal/ir/builder.h"

namespace tenon::hal {
namespace {

// Built-in expansions nest three deep. Only one of a user's that reaches itself goes further.
constexpr int deepest_expansion = 32;

// What each tensor of a graph became in the placed one.
using Renaming = std::vector<TensorId>;

struct Outcome {
  std::string placement;  // empty if nothing can run the node
  std::string reason;

  void pass_over(std::string_view choice, std::string_view why) {
    reason += fmt::format("{}{}: {}", reason.empty() ? "" : "; ", choice, why);
  }
};

// The nodes that nothing can run, with one line for each kind of failure.
class Refusals {
 public:
  void add(const Node& node, const std::string& reason) {
    Kind& kind = kinds_[node.schema->name + reason];
    if (++kind.count == 1) {
      kind.first = fmt::format("{} ({})", node.title(), reason);
    }
  }

  void throw_if_any(const Device& device) const {
    std::vector<std::string> lines;
    for (const auto& [key, kind] : kinds_) {
      lines.push_back(kind.count == 1
                          ? kind.first
                          : fmt::format("{} and {} more like it", kind.first, kind.count - 1));
    }
    if (!lines.empty()) {
      unsupported("{} cannot run {}; the option fallback would allow the host", device.name(),
                  fmt::join(lines, ", "));
    }
  }

 private:
  struct Kind {
    std::string first;
    int count = 0;
  };

  std::map<std::string, Kind> kinds_;
};

class Placer {
 public:
  Placer(const Ir& ir, Device& device, bool allows_host)
      : original_(ir), device_(device), allows_host_(allows_host) {
    placed_.ir.symbols = ir.symbols;
  }

  PlacedGraph run() {
    Renaming names = start_renaming(original_);
    for (const Port& port : original_.inputs) {
      names[port.tensor] = ir().add_input(port.name, original_.view_of(port));
    }
    place_user_nodes(names);
    for (const Port& port : original_.outputs) {
      ir().add_output(port.name, names[port.tensor], port.strides);
    }
    for (size_t index = 0; index < original_.inputs.size(); ++index) {
      ir().inputs[index].update = names[original_.inputs[index].update];
    }
    return std::move(placed_);
  }

 private:
  Ir& ir() { return placed_.ir; }

  Renaming start_renaming(const Ir& source) {
    Renaming names(source.tensors.size(), TN_NO_TENSOR);
    for (size_t id = 1; id < source.tensors.size(); ++id) {
      if (const Tensor& tensor = source.tensors[id]; tensor.constant) {
        names[id] = ir().add_constant(*tensor.constant, *tensor.constant_view);
      }
    }
    return names;
  }

  // A copy of the node over the placed graph's tensors, with new ones for its outputs.
  Node import(const Ir& source, Node node, const Renaming& names) {
    for (TensorId& input : node.inputs) {
      input = names[input];
    }
    for (TensorId& output : node.outputs) {
      ir().tensors.push_back(source.tensors[output]);
      output = static_cast<TensorId>(ir().tensors.size() - 1);
    }
    return node;
  }

  void place_user_nodes(Renaming& names) {
    const std::vector<bool> is_live = original_.live_nodes();
    Refusals refusals;
    for (size_t index = 0; index < original_.nodes.size(); ++index) {
      if (!is_live[index]) {
        continue;
      }
      const Node& user_node = original_.nodes[index];
      Node node = import(original_, user_node, names);
      const Outcome outcome = place_user_node(node);
      if (outcome.placement.empty()) {
        refusals.add(node, outcome.reason);
      }
      rename_outputs(user_node, node, names);
      placed_.reports.push_back({node.schema->name, node.label, outcome.placement, outcome.reason});
    }
    refusals.throw_if_any(device_);
  }

  Outcome place_user_node(Node& node) {
    try {
      Outcome outcome = place_node(node, 0);
      if (outcome.placement.empty() && allows_host_) {
        emit(node, {.is_on_host = true});
        outcome.placement = "host";
      }
      return outcome;
    } catch (const Error& error) {
      throw error.within(node.title());
    }
  }

  static void rename_outputs(const Node& original, const Node& placed, Renaming& names) {
    for (size_t index = 0; index < original.outputs.size(); ++index) {
      names[original.outputs[index]] = placed.outputs[index];
    }
  }

  void emit(const Node& node, Placement placement) {
    ir().nodes.push_back(node);
    placement.report = placed_.reports.size();
    placed_.placements.push_back(std::move(placement));
  }

  // On success, `node.outputs` are the tensors that hold its results.
  Outcome place_node(Node& node, int depth) {
    if (node.comm) {
      emit(node, {});
      return {"runtime"};
    }
    if (resolve_empty(node) || resolve_in_runtime(node)) {
      return {"runtime"};
    }
    Outcome outcome;
    if (has_empty_input(node)) {
      outcome.pass_over("kernels", "an input is empty");
    } else if (try_kernels(node, outcome)) {
      return outcome;
    }
    if (node.schema->expand && try_expansion(node, depth, outcome)) {
      outcome.placement = "expanded";
    }
    return outcome;
  }

  bool is_empty_tensor(TensorId id) {
    return id != TN_NO_TENSOR && is_empty(ir().tensors[id].shape);
  }

  bool has_empty_input(const Node& node) {
    return std::ranges::any_of(node.inputs, [&](TensorId id) { return is_empty_tensor(id); });
  }

  TensorId filled(TensorId like, double value) {
    const TensorType type = ir().tensors[like];
    const View repeated = View::dense({type.dtype}).broadcast_to(type.shape);
    return ir().add_constant(*Constant::literal(type.dtype, value), repeated);
  }

  // Settles the nodes that have nothing to compute, so that no driver meets an empty tensor.
  bool resolve_empty(Node& node) {
    const Schema& schema = *node.schema;
    if (std::ranges::all_of(node.outputs, [&](TensorId id) { return is_empty_tensor(id); })) {
      for (TensorId& output : node.outputs) {
        output = filled(output, 0);
      }
      return true;
    }
    if (!has_empty_input(node) || node.outputs.size() != 1) {
      return false;
    }
    if (schema.identity) {
      node.outputs[0] = filled(node.outputs[0], *schema.identity);
    } else if (schema.updated_input) {
      node.outputs[0] = node.inputs[*schema.updated_input];
    }
    return schema.identity || schema.updated_input;
  }

  bool resolve_in_runtime(Node& node) {
    if (node.schema->operator_class != OperatorClass::runtime) {
      return false;
    }
    const Tensor input = ir().tensors[node.inputs[0]];
    if (is_view_node(node) && input.constant) {
      const std::optional<View> view = view_result(ir(), node, *input.constant_view);
      if (view && view->offset.is_static() && is_static(view->strides)) {
        node.outputs[0] = ir().add_constant(*input.constant, *view);
        return true;
      }
    }
    emit(node, {});
    return true;
  }

  bool try_kernels(const Node& node, Outcome& outcome) {
    for (const std::unique_ptr<KernelSource>& source : device_.kernel_sources()) {
      if (!source->find(*node.schema)) {
        continue;
      }
      try {
        emit(node, {.source = source.get(), .probe = probe(device_, *source, ir(), node)});
        outcome.placement = source->placement();
        return true;
      } catch (const Error& error) {
        if (error.status() != TN_ERROR_UNSUPPORTED) {
          throw;
        }
        outcome.pass_over(source->placement(), error.what());
      }
    }
    if (outcome.reason.empty()) {
      outcome.reason = "there is no kernel";
    }
    return false;
  }

  // All or nothing: one trip to the host for the whole node beats one for each missing piece.
  bool try_expansion(Node& node, int depth, Outcome& outcome) {
    if (depth == deepest_expansion) {
      invalid("the expansion of {} never ends", node.schema->name);
    }
    Builder builder(ir(), node);
    node.schema->expand(builder);
    const Ir& pieces = builder.ir();

    const size_t first_node = ir().nodes.size();
    Renaming names = start_renaming(pieces);
    for (size_t index = 0; index < node.inputs.size(); ++index) {
      names[builder.input_ids()[index]] = node.inputs[index];
    }
    const std::vector<bool> is_live = pieces.live_nodes();
    for (size_t index = 0; index < pieces.nodes.size(); ++index) {
      if (!is_live[index]) {
        continue;
      }
      Node piece = import(pieces, pieces.nodes[index], names);
      piece.label = depth == 0 ? node.title() : node.label;
      if (const Outcome placed = place_node(piece, depth + 1); placed.placement.empty()) {
        outcome.pass_over("expansion", fmt::format("{} ({})", piece.schema->name, placed.reason));
        ir().nodes.resize(first_node);
        placed_.placements.resize(first_node);
        return false;
      }
      rename_outputs(pieces.nodes[index], piece, names);
    }
    for (size_t index = 0; index < node.outputs.size(); ++index) {
      node.outputs[index] = names[pieces.outputs[index].tensor];
    }
    return true;
  }

  const Ir& original_;
  Device& device_;
  bool allows_host_;
  PlacedGraph placed_;
};

}  // namespace

std::shared_ptr<const Plan> probe(Device& device, KernelSource& source, const Ir& ir,
                                  const Node& node) {
  // A graph compiler may take seconds over a node, which will most likely not run alone.
  if (const auto* compiler = dynamic_cast<const SubgraphCompiler*>(&source)) {
    offer_node(*compiler, ir, node);
    return nullptr;
  }
  const std::vector<int64_t> symbols = largest_symbols(ir);
  const KernelRequest request(device, source, node);
  OperandViews operands = dense_operands(ir, node);
  std::vector<bool> is_constant;
  for (const TensorId input : node.inputs) {
    is_constant.push_back(static_cast<bool>(ir.tensors[input].constant));
  }
  if (!has_elements(operands, symbols)) {
    return nullptr;
  }
  operands = request.compact(operands, symbols);
  const std::vector<Packing> packings = request.choose_packing(operands, is_constant, symbols);
  for (size_t index = 0; index < packings.size(); ++index) {
    operands.inputs[index].private_layout = packings[index].layout;
  }
  return request.plan(operands, symbols);
}

std::optional<Placement> find_kernel(Device& device, const Ir& ir, const Node& node) {
  for (const std::unique_ptr<KernelSource>& source : device.kernel_sources()) {
    try {
      if (source->find(*node.schema)) {
        return Placement{.source = source.get(), .probe = probe(device, *source, ir, node)};
      }
    } catch (const Error& error) {
      if (error.status() != TN_ERROR_UNSUPPORTED) {
        throw;
      }
    }
  }
  return std::nullopt;
}

PlacedGraph place(const Ir& ir, Device& device, bool allows_host) {
  return Placer(ir, device, allows_host).run();
}

}  // namespace tenon::hal
