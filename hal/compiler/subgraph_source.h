// Puts nodes, and groups of them, before a driver's graph compiler.
#pragma once

#include "hal/compiler/placement.h"
#include "hal/device/subgraph_compiler.h"

namespace tenon::hal {

// Null if the device has none.
const SubgraphCompiler* find_subgraph_compiler(const Device& device);

// How the compiler takes the node, or nothing if an operand is empty at the largest sizes. Throws
// TN_ERROR_UNSUPPORTED if it declines.
std::optional<tn_subgraph_terms> offer_node(const SubgraphCompiler& compiler, const Ir& ir,
                                            const Node& node);

bool takes_indices(const Node& node);

// Gives `group`, a node of `ir` with a body, its schema, and compiles it for the largest sizes.
// Throws TN_ERROR_UNSUPPORTED if the compiler declines.
Placement place_subgraph(Device& device, const SubgraphCompiler& compiler, const Ir& ir,
                         Node& group);

}  // namespace tenon::hal
