// Groups elementwise operators of one shape with the reductions along its last axis.
//
// Nodes are taken in order. A group is open until a node outside it uses one of its results, and a
// node joins the open groups that make its inputs. No path leaves an open group, so merging such
// groups makes no cycle, and each group can run where its last member stood.
#include <algorithm>
#include <deque>

#include "hal/passes/fused_node.h"
#include "hal/passes/passes.h"
#include "kernels/portable/planning/tile_program.h"

namespace tenon::hal {
namespace {

// By then a group's reads and writes cost little beside its arithmetic.
constexpr size_t most_members = 32;
// A row belongs to one block or thread. Rows that are certain to be longer are left to kernels that
// can share one out.
constexpr int64_t longest_row = 16384;

struct Member {
  size_t node;
  Level level;
};

// What a group's kernel would take, if no other node joined it.
struct Operands {
  struct Result {
    TensorId tensor;
    size_t uses;  // outside the group
  };

  std::vector<std::pair<TensorId, Level>> inputs;
  std::vector<Result> results;

  void add_input(std::pair<TensorId, Level> input) {
    if (std::ranges::count(inputs, input) == 0) {
      inputs.push_back(input);
    }
  }
};

struct Group {
  const Shape* shape = nullptr;  // null for a node that cannot be fused
  bool has_rows = false;
  bool is_open = false;
  std::vector<Member> members;  // none once it has been merged into another
  Operands operands;
};

class Fusion {
 public:
  Fusion(PlacedGraph& graph, Device& device, const KernelSource& source)
      : ir_(graph.ir),
        placements_(graph.placements),
        device_(device),
        fuses_natively_(source.placement() == "native"),
        uses_(ir_.tensors.size()),
        makers_(ir_.tensors.size()) {}

  void run() {
    const std::vector<bool> is_live = ir_.live_nodes();
    std::vector<size_t> nodes;
    for (size_t index = 0; index < ir_.nodes.size(); ++index) {
      if (is_live[index]) {
        nodes.push_back(index);
        std::ranges::for_each(ir_.nodes[index].inputs, [&](TensorId id) { ++uses_[id]; });
      }
    }
    std::ranges::for_each(ir_.outputs, [&](const Port& port) { ++uses_[port.tensor]; });
    std::ranges::for_each(ir_.inputs, [&](const Port& port) { ++uses_[port.update]; });
    emit_groups(nodes, most_members);
    ir_.nodes = std::move(new_nodes_);
    placements_ = std::move(new_placements_);
  }

 private:
  const Shape& shape_of(TensorId id) const { return ir_.tensors[id].shape; }

  bool has_tile_dtypes(const std::vector<TensorId>& tensors) const {
    return std::ranges::all_of(tensors, [&](TensorId id) {
      return id == TN_NO_TENSOR || portable::is_tile_dtype(ir_.tensors[id].dtype);
    });
  }

  bool can_fuse_rows(const Node& node, const Placement& placement) const {
    // A portable kernel saves an elementwise operator its trips to memory, which are nearly all of
    // its time. It may well lose to a driver's own kernel for rows.
    if (placement.source->placement() == "native" && !fuses_natively_) {
      return false;
    }
    const Shape& shape = shape_of(node.inputs[0]);
    if (shape.empty() || shape.back() == 1 || shape.back().lower_bound() > longest_row) {
      return false;
    }
    const int64_t last = std::ssize(shape) - 1;
    if (node.schema->find_attribute("axes")) {
      return node.dims("axes") == Shape{last};
    }
    return !node.schema->find_attribute("axis") || node.integer("axis") == last;
  }

  // A group that has only this node.
  Group alone(size_t index) const {
    const Node& node = ir_.nodes[index];
    const Placement& placement = placements_[index];
    const portable::TileOperator* definition = portable::find_tile_operator(node.schema->name);
    Group group{.members = {{index, Level::full}}};
    if (definition == nullptr || definition->declaration.version != node.schema->version ||
        placement.source == nullptr || !has_tile_dtypes(node.inputs) ||
        !has_tile_dtypes(node.outputs)) {
      return group;
    }
    group.has_rows = portable::works_on_rows(definition->operation);
    if (!group.has_rows || can_fuse_rows(node, placement)) {
      group.shape = &shape_of(group.has_rows ? node.inputs[0] : node.outputs[0]);
      group.is_open = true;
    }
    return group;
  }

  // The level at which a lone node could join a group. One with more elements than the group
  // cannot, so a small operand's chain is never computed again for each element of a large result.
  std::optional<Level> level_in(const Group& group, const Group& lone) const {
    for (const TensorId input : ir_.nodes[lone.members[0].node].inputs) {
      // Broadcasting would align a value that has lost its last axis with the wrong axes.
      if (makers_[input] == &group && shape_of(input).size() != lone.shape->size()) {
        return std::nullopt;
      }
    }
    if (*lone.shape == *group.shape) {
      return Level::full;
    }
    for (const Level level : {Level::kept, Level::dropped}) {
      if (group.has_rows && !lone.has_rows && *lone.shape == shape_at(level, *group.shape)) {
        return level;
      }
    }
    return std::nullopt;
  }

  Operands operands_of(std::span<Group* const> groups, const Member& member) const {
    Operands operands;
    for (const Group* group : groups) {
      for (const auto& input : group->operands.inputs) {
        operands.add_input(input);
      }
      std::ranges::copy(group->operands.results, std::back_inserter(operands.results));
    }
    const Node& node = ir_.nodes[member.node];
    for (const TensorId input : node.inputs) {
      const auto made = std::ranges::find(operands.results, input, &Operands::Result::tensor);
      if (made != operands.results.end()) {
        --made->uses;
      } else if (input != TN_NO_TENSOR && !is_literal(ir_.tensors[input])) {
        operands.add_input({input, member.level});
      }
    }
    std::erase_if(operands.results, [](const Operands::Result& each) { return each.uses == 0; });
    operands.results.push_back({node.outputs[0], uses_[node.outputs[0]]});
    return operands;
  }

  // Those with rows come first, since a per-row node would otherwise settle for a small shape.
  std::vector<Group*> open_makers(const Node& node) const {
    std::vector<Group*> groups;
    for (const TensorId input : node.inputs) {
      Group* maker = makers_[input];
      if (maker != nullptr && maker->is_open && std::ranges::count(groups, maker) == 0) {
        groups.insert(maker->has_rows ? groups.begin() : groups.end(), maker);
      }
    }
    return groups;
  }

  // Merges into a lone node's group those of `makers` that fit.
  void grow(Group& lone, const std::vector<Group*>& makers, size_t member_limit) {
    Member member = lone.members[0];
    std::vector<Group*> joined;
    size_t member_count = 1;
    for (Group* maker : makers) {
      const std::optional<Level> level = level_in(*maker, lone);
      if (!level || member_count + maker->members.size() > member_limit ||
          (!joined.empty() && *joined[0]->shape != *maker->shape)) {
        continue;
      }
      joined.push_back(maker);
      const Operands operands = operands_of(joined, {member.node, *level});
      if (operands.inputs.size() + operands.results.size() > TN_KERNEL_MAX_BUFFERS) {
        joined.pop_back();
        continue;
      }
      member.level = *level;
      member_count += maker->members.size();
    }
    lone.operands = operands_of(joined, member);
    lone.members.clear();
    for (Group* maker : joined) {
      lone.shape = maker->shape;
      lone.has_rows = lone.has_rows || maker->has_rows;
      lone.members.insert(lone.members.end(), maker->members.begin(), maker->members.end());
      *maker = {};
    }
    lone.members.push_back(member);
    for (const Operands::Result& result : lone.operands.results) {
      makers_[result.tensor] = &lone;
    }
  }

  // `nodes` are in an order that can run. A group that the device declines is tried again with half
  // the limit, so this nests only a few deep.
  void emit_groups(std::span<const size_t> nodes, size_t member_limit) {
    std::deque<Group> groups;
    for (const size_t index : nodes) {
      const std::vector<Group*> makers = open_makers(ir_.nodes[index]);
      if (Group& group = groups.emplace_back(alone(index)); group.is_open) {
        grow(group, makers, member_limit);
      }
      for (Group* maker : makers) {
        maker->is_open = false;
      }
    }
    for (const Group& group : groups) {
      for (const Operands::Result& result : group.operands.results) {
        makers_[result.tensor] = nullptr;
      }
    }
    for (const Group& group : groups) {
      if (group.members.size() == 1) {
        new_nodes_.push_back(std::move(ir_.nodes[group.members[0].node]));
        new_placements_.push_back(std::move(placements_[group.members[0].node]));
      } else if (!group.members.empty() && !try_emit(group)) {
        std::vector<size_t> members(group.members.size());
        std::ranges::transform(group.members, members.begin(), &Member::node);
        emit_groups(members, (members.size() + 1) / 2);
      }
    }
  }

  bool try_emit(const Group& group) {
    std::vector<FusedMember> members;
    for (const auto& [node, level] : group.members) {
      members.push_back({&ir_.nodes[node], level});
    }
    std::vector<TensorId> results(group.operands.results.size());
    std::ranges::transform(group.operands.results, results.begin(), &Operands::Result::tensor);
    Node fused = make_fused_node(ir_, *group.shape, members, std::move(results));
    std::optional<Placement> placement = find_kernel(device_, ir_, fused);
    if (placement) {
      new_nodes_.push_back(std::move(fused));
      new_placements_.push_back(std::move(*placement));
    }
    return placement.has_value();
  }

  Ir& ir_;
  std::vector<Placement>& placements_;
  Device& device_;
  bool fuses_natively_;
  std::vector<size_t> uses_;    // these two by tensor
  std::vector<Group*> makers_;  // right for as long as the tensor has uses to come
  std::vector<Node> new_nodes_;
  std::vector<Placement> new_placements_;
};

}  // namespace

PlacedGraph fuse(PlacedGraph graph, Device& device) {
  for (const std::unique_ptr<KernelSource>& source : device.kernel_sources()) {
    if (source->find(fused_schema())) {
      Fusion(graph, device, *source).run();
      break;
    }
  }
  return graph;
}

}  // namespace tenon::hal
