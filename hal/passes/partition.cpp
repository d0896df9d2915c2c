#include "hal/passes/partition.h"

#include <algorithm>
#include <numeric>
#include <unordered_map>

#include "hal/compiler/view_nodes.h"

namespace tenon::hal {
namespace {

constexpr size_t no_group = 0;

struct Partition {
  std::vector<size_t> order;   // of the live nodes, in which each group's members are together
  std::vector<size_t> groups;  // by node
};

// Walks the nodes once, with one group open. What does not need the group runs before it, and what
// does waits behind it. The first anchor that needs something waiting starts the next group. Nodes
// thus stay near their given order, which keeps tensors short-lived.
class Partitioner {
 public:
  Partitioner(const Ir& ir, std::span<const Role> roles)
      : ir_(ir),
        roles_(roles),
        sides_(ir.tensors.size()),
        feeds_anchor_(ir.tensors.size()),
        bases_(ir.tensors.size()),
        last_readers_(ir.tensors.size(), no_group) {
    partition_.groups.resize(ir.nodes.size(), no_group);
    std::iota(bases_.begin(), bases_.end(), 0);
  }

  Partition run() {
    const std::vector<bool> is_live = ir_.live_nodes();
    for (size_t index = 0; index < ir_.nodes.size(); ++index) {
      if (is_live[index]) {
        visit(index);
      }
    }
    close_group();
    return std::move(partition_);
  }

 private:
  // Of the open group.
  enum class Side : uint8_t { before, inside, behind };

  void visit(size_t index) {
    const Node& node = ir_.nodes[index];
    if (is_view_node(node)) {
      bases_[node.outputs[0]] = bases_[node.inputs[0]];
    }
    Side latest = Side::before;
    for (const TensorId input : node.inputs) {
      latest = std::max(latest, sides_[input]);
    }
    if (roles_[index] == Role::anchor) {
      if (latest == Side::behind) {
        close_group();
      }
      hold(index, Side::inside);
    } else if (roles_[index] == Role::link && latest == Side::inside) {
      hold(index, Side::inside);
    } else if (latest != Side::before || updates_what_is_yet_to_be_read(node) ||
               (node.comm && holds_collective_)) {
      hold(index, Side::behind);
    } else {
      partition_.order.push_back(index);
    }
  }

  // Run ahead of the reader, it would have to update a copy.
  bool updates_what_is_yet_to_be_read(const Node& node) const {
    const std::optional<size_t> updated = node.schema->updated_input;
    return updated && last_readers_[bases_[node.inputs[*updated]]] == open_group_;
  }

  void hold(size_t index, Side side) {
    held_.push_back(index);
    holds_collective_ = holds_collective_ || ir_.nodes[index].comm;
    for (const TensorId input : ir_.nodes[index].inputs) {
      last_readers_[bases_[input]] = open_group_;
    }
    for (const TensorId output : ir_.nodes[index].outputs) {
      sides_[output] = side;
    }
  }

  void close_group() {
    const auto feeds_anchor = [&](TensorId id) -> bool { return feeds_anchor_[id]; };
    for (auto index = held_.rbegin(); index != held_.rend(); ++index) {
      const Node& node = ir_.nodes[*index];
      if (roles_[*index] == Role::anchor || std::ranges::any_of(node.outputs, feeds_anchor)) {
        partition_.groups[*index] = open_group_;
        for (const TensorId input : node.inputs) {
          feeds_anchor_[input] = true;
        }
      }
      for (const TensorId output : node.outputs) {
        sides_[output] = Side::before;
      }
    }
    for (const size_t group : {open_group_, no_group}) {
      std::ranges::copy_if(held_, std::back_inserter(partition_.order),
                           [&](size_t index) { return partition_.groups[index] == group; });
    }
    held_.clear();
    holds_collective_ = false;
    ++open_group_;
  }

  const Ir& ir_;
  std::span<const Role> roles_;
  Partition partition_;
  size_t open_group_ = no_group + 1;
  std::vector<size_t> held_;       // the nodes inside the open group and behind it
  bool holds_collective_ = false;  // which no later one may pass

  std::vector<Side> sides_;  // these four by tensor
  std::vector<bool> feeds_anchor_;
  std::vector<TensorId> bases_;       // what it is a view of, or itself
  std::vector<size_t> last_readers_;  // the group that was open when a held node last read it
};

// For each tensor, whether it is needed outside the group that makes it. A view is free, so one
// that is needed outside is taken again there, from its input.
std::vector<bool> find_exports(const Ir& ir, const Partition& partition) {
  std::vector<size_t> makers(ir.tensors.size(), no_group);
  for (const size_t index : partition.order) {
    for (const TensorId output : ir.nodes[index].outputs) {
      makers[output] = partition.groups[index];
    }
  }
  std::vector<bool> is_exported(ir.tensors.size());
  for (const Port& port : ir.outputs) {
    is_exported[port.tensor] = true;
  }
  for (const Port& port : ir.inputs) {
    is_exported[port.update] = true;
  }
  for (auto index = partition.order.rbegin(); index != partition.order.rend(); ++index) {
    const Node& node = ir.nodes[*index];
    const bool is_taken_again = is_view_node(node) && is_exported[node.outputs[0]];
    for (const TensorId input : node.inputs) {
      if (is_taken_again || makers[input] != partition.groups[*index]) {
        is_exported[input] = true;
      }
    }
  }
  return is_exported;
}

// One whose view varies with the symbols, or runs backwards, is an operand like any other.
bool belongs_in_body(const Tensor& tensor) {
  return tensor.constant && is_static(tensor.shape) &&
         !tensor.constant_view->may_have_negative_stride();
}

std::string label_of(const std::vector<Node>& members) {
  const std::string& first = members.front().label;
  const std::string& last = members.back().label;
  if (first.empty() || last.empty() || first == last) {
    return first.empty() ? last : first;
  }
  return fmt::format("{} to {}", first, last);
}

Node make_group(const Ir& ir, std::span<const size_t> members,
                const std::vector<bool>& is_exported) {
  Node group;
  Ir body{.symbols = ir.symbols};
  std::unordered_map<TensorId, TensorId> names{{TN_NO_TENSOR, TN_NO_TENSOR}};
  const auto import = [&](TensorId id) {
    const Tensor& tensor = ir.tensors[id];
    body.tensors.push_back(belongs_in_body(tensor) ? tensor : Tensor{{tensor.dtype, tensor.shape}});
    names[id] = static_cast<TensorId>(body.tensors.size() - 1);
  };
  const auto port_of = [&](TensorId id) {
    return Port{"", names[id], dense_strides(ir.tensors[id].shape)};
  };
  for (const size_t index : members) {
    Node node = ir.nodes[index];
    for (TensorId& input : node.inputs) {
      if (!names.contains(input)) {
        import(input);
        if (!belongs_in_body(ir.tensors[input])) {
          body.inputs.push_back(port_of(input));
          group.inputs.push_back(input);
          group.operand_shapes.push_back(ir.tensors[input].shape);
        }
      }
      input = names[input];
    }
    for (TensorId& output : node.outputs) {
      import(output);
      if (is_exported[output] && !is_view_node(node)) {
        body.outputs.push_back(port_of(output));
        group.outputs.push_back(output);
      }
      output = names[output];
    }
    body.nodes.push_back(std::move(node));
  }
  group.label = label_of(body.nodes);
  group.body = std::make_shared<const Ir>(std::move(body));
  return group;
}

}  // namespace

void form_groups(PlacedGraph& graph, std::span<const Role> roles, const GroupPlacer& place_group) {
  const Ir& ir = graph.ir;
  const Partition partition = Partitioner(ir, roles).run();
  const std::vector<bool> is_exported = find_exports(ir, partition);

  std::vector<Node> nodes;
  std::vector<Placement> placements;
  for (auto first = partition.order.begin(); first != partition.order.end();) {
    const size_t number = partition.groups[*first];
    const auto end = std::find_if(first, partition.order.end(),
                                  [&](size_t index) { return partition.groups[index] != number; });
    const std::span<const size_t> members(first, end);
    first = end;

    bool is_grouped = false;
    if (number != no_group) {
      Node group = make_group(ir, members, is_exported);
      if (std::optional<Placement> placement = place_group(group, members)) {
        placement->report = graph.placements[members.front()].report;
        nodes.push_back(std::move(group));
        placements.push_back(std::move(*placement));
        is_grouped = true;
      }
    }
    for (const size_t index : members) {
      const Node& node = ir.nodes[index];
      if (!is_grouped || (is_view_node(node) && is_exported[node.outputs[0]])) {
        nodes.push_back(node);
        placements.push_back(graph.placements[index]);
      }
    }
  }
  graph.ir.nodes = std::move(nodes);
  graph.placements = std::move(placements);
}

void add_reason(PlacedGraph& graph, size_t node, std::string_view reason) {
  std::string& text = graph.reports[graph.placements[node].report].reason;
  // The pieces of an expansion share a report.
  if (text.find(reason) == std::string::npos) {
    text += fmt::format("{}{}", text.empty() ? "" : "; ", reason);
  }
}

}  // namespace tenon::hal
