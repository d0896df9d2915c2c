// The pass that decides who runs each node, expanding what the device lacks.
#pragma once

#include "hal/compiler/kernel_request.h"

namespace tenon::hal {

// What "node.*" tells the user about one of their nodes.
struct NodeReport {
  std::string operator_name;
  std::string label;
  std::string placement;
  std::string reason;
};

struct Placement {
  KernelSource* source = nullptr;  // null for the runtime's own operators, and on the host
  bool is_on_host = false;
  std::shared_ptr<const Plan> probe;         // held so that asking again costs nothing
  std::shared_ptr<KernelSource> own_source;  // keeps alive a `source` that is not the device's
  size_t report = 0;  // the index of the report of the node that it came from
};

// A graph in which every node can run, only a collective has an empty operand, and views of
// constants are constants.
struct PlacedGraph {
  Ir ir;
  std::vector<Placement> placements;  // by node
  std::vector<NodeReport> reports;    // by live node of the original
};

// Throws TN_ERROR_UNSUPPORTED, listing every node that nothing can run.
PlacedGraph place(const Ir& ir, Device& device, bool allows_host);

// Asks for a plan, with the operands in the best form that lowering could give them. Throws
// TN_ERROR_UNSUPPORTED if the source declines. Null if an operand is empty at the largest sizes.
std::shared_ptr<const Plan> probe(Device& device, KernelSource& source, const Ir& ir,
                                  const Node& node);

// The first of the device's sources that accepts the node, or nothing.
std::optional<Placement> find_kernel(Device& device, const Ir& ir, const Node& node);

}  // namespace tenon::hal
