#include "hal/passes/host_runs.h"

#include <algorithm>

#include "hal/compiler/view_nodes.h"
#include "hal/passes/partition.h"

namespace tenon::hal {
namespace {

const Schema& host_run_schema() {
  static const auto* const schema = new Schema{
      .name = "host_run",
      .inputs = {{.name = "operands", .is_variadic = true}},
      .outputs = {{.name = "results", .is_variadic = true}},
  };
  return *schema;
}

// Computing it takes the host no longer than transferring its result. A user's operator may cost
// anything, and the host may lack it.
bool is_cheap(const Schema& schema) {
  return schema.operator_class == OperatorClass::runtime ||
         (schema.shape_rule_name == "elementwise" && schema.user_kernels == nullptr);
}

// On the device, a node between host nodes has its operands from the host sent over, and its result
// fetched. On the host, it has its other operands fetched, and perhaps its result sent over.
bool saves_transfers(const Ir& ir, const Node& node, const std::vector<bool>& is_from_host) {
  double saved_bytes = 0;
  for (const TensorId input : node.inputs) {
    const Tensor& tensor = ir.tensors[input];
    if (input == TN_NO_TENSOR || tensor.constant) {
      continue;
    }
    const auto bytes = static_cast<double>(tensor.byte_count().upper_bound());
    saved_bytes += is_from_host[input] ? bytes : -bytes;
  }
  // With as many bytes either way, it still saves a wait.
  return saved_bytes >= 0;
}

std::vector<Role> choose_roles(const PlacedGraph& graph) {
  const Ir& ir = graph.ir;
  std::vector<Role> roles(ir.nodes.size(), Role::outsider);
  std::vector<bool> is_from_host(ir.tensors.size());
  for (size_t index = 0; index < ir.nodes.size(); ++index) {
    const Node& node = ir.nodes[index];
    // Even a device with no kernel for it can copy what is dense.
    if (graph.placements[index].is_on_host && node.schema->name != "copy") {
      roles[index] = Role::anchor;
    } else if (is_cheap(*node.schema) && saves_transfers(ir, node, is_from_host)) {
      roles[index] = Role::link;
    }
    for (const TensorId output : node.outputs) {
      is_from_host[output] = roles[index] != Role::outsider;
    }
  }
  return roles;
}

void report_move(PlacedGraph& graph, size_t index) {
  const Node& node = graph.ir.nodes[index];
  if (graph.placements[index].is_on_host || is_view_node(node)) {
    return;
  }
  // The rest of an expansion may stay on the device.
  NodeReport& report = graph.reports[graph.placements[index].report];
  if (report.placement != "expanded") {
    report.placement = "host";
  }
  add_reason(graph, index,
             fmt::format("{} lies between nodes on the host, and runs there to save transfers",
                         node.schema->name));
}

}  // namespace

void group_host_runs(PlacedGraph& graph) {
  if (std::ranges::none_of(graph.placements, &Placement::is_on_host)) {
    return;
  }
  const auto place_run = [&](Node& group,
                             std::span<const size_t> members) -> std::optional<Placement> {
    if (members.size() == 1) {
      return std::nullopt;
    }
    for (const size_t index : members) {
      report_move(graph, index);
    }
    group.schema = &host_run_schema();
    return Placement{.is_on_host = true};
  };
  form_groups(graph, choose_roles(graph), place_run);
}

}  // namespace tenon::hal
