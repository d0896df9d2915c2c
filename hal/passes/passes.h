// The passes, as docs/compiler.md describes them. Each takes time close to linear in the size of
// the graph, and none recurses along it.
#pragma once

#include "hal/compiler/options.h"
#include "hal/compiler/placement.h"

namespace tenon::hal {

// Before placement.
Ir fold_constants(Ir ir, const std::function<Ref<Device>()>& find_host);
Ir simplify(Ir ir);
Ir share_subexpressions(Ir ir);
Ir recognize_composites(Ir ir, const Precision& precision);
Ir mix_precision(Ir ir, const Precision& precision, const Registry& registry);
Ir fuse_epilogues(Ir ir, Device& device);

// Throws for a name in the lists that is neither an operator nor the label of a node.
void check_precision_names(const Ir& ir, const Precision& precision, const Registry& registry);

// After it. These make groups: nodes with a body.
PlacedGraph group_subgraphs(PlacedGraph graph, Device& device);
PlacedGraph fuse(PlacedGraph graph, Device& device);

}  // namespace tenon::hal
