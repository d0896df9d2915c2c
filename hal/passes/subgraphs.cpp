// Gives whole pieces of a graph to whoever runs them best whole: the host, for what falls back, and
// the driver's graph compiler.
#include "hal/base/log.h"
#include "hal/compiler/subgraph_source.h"
#include "hal/passes/host_runs.h"
#include "hal/passes/partition.h"
#include "hal/passes/passes.h"

namespace tenon::hal {
namespace {

class SubgraphGrouper {
 public:
  SubgraphGrouper(PlacedGraph& graph, Device& device, const SubgraphCompiler& compiler)
      : graph_(graph), device_(device), compiler_(compiler) {}

  void run() {
    std::vector<Role> roles;
    for (size_t index = 0; index < graph_.ir.nodes.size(); ++index) {
      roles.push_back(choose_role(index));
    }
    form_groups(graph_, roles, [&](Node& group, std::span<const size_t> members) {
      return place_group(group, members);
    });
  }

 private:
  bool has_no_kernel(size_t index) const { return graph_.placements[index].source == &compiler_; }

  // As the device option "kernels" asks.
  bool must_stay_portable(const Placement& placement) const {
    return placement.source == device_.kernel_sources().front().get() &&
           placement.source->placement() == "portable";
  }

  Role choose_role(size_t index) {
    const Node& node = graph_.ir.nodes[index];
    const Placement& placement = graph_.placements[index];
    // An update stays outside, where it can be made in place.
    if (placement.is_on_host || node.schema->updated_input || must_stay_portable(placement) ||
        !compiler_.find(*node.schema)) {
      return Role::outsider;
    }
    const std::optional<tn_subgraph_terms> terms = offer(index);
    // So do indices that only the runtime can check, since it must see them.
    if (!terms || (takes_indices(node) && terms->checks_indices == 0)) {
      return Role::outsider;
    }
    const bool is_link = node.schema->operator_class == OperatorClass::runtime ||
                         (terms->only_between != 0 && !has_no_kernel(index));
    return is_link ? Role::link : Role::anchor;
  }

  std::optional<tn_subgraph_terms> offer(size_t index) {
    const Node& node = graph_.ir.nodes[index];
    try {
      return offer_node(compiler_, graph_.ir, node);
    } catch (const Error& error) {
      if (error.status() != TN_ERROR_UNSUPPORTED) {
        throw error.within(node.title());
      }
      add_reason(graph_, index, fmt::format("subgraph: {}", error.what()));
      return std::nullopt;
    }
  }

  std::optional<Placement> place_group(Node& group, std::span<const size_t> members) {
    if (members.size() == 1 && !has_no_kernel(members.front())) {
      return std::nullopt;
    }
    try {
      return place_subgraph(device_, compiler_, graph_.ir, group);
    } catch (const Error& error) {
      if (error.status() != TN_ERROR_UNSUPPORTED) {
        throw error.within(group.title());
      }
      log(TN_LOG_WARNING, "the {} nodes of {} run one by one: {}", members.size(), group.title(),
          error.what());
      for (const size_t index : members) {
        add_reason(graph_, index, fmt::format("subgraph: {}", error.what()));
      }
      return std::nullopt;
    }
  }

  PlacedGraph& graph_;
  Device& device_;
  const SubgraphCompiler& compiler_;
};

}  // namespace

PlacedGraph group_subgraphs(PlacedGraph graph, Device& device) {
  group_host_runs(graph);
  if (const SubgraphCompiler* compiler = find_subgraph_compiler(device)) {
    SubgraphGrouper(graph, device, *compiler).run();
  }
  return graph;
}

}  // namespace tenon::hal
