// Runs a node with 16-bit floats on its f32 plan, so that no operator needs a kernel for each
// dtype. Inputs are widened into the workspace, and each result is rounded once from there. Weights
// and caches, which the f32 plans read in 16 bits themselves, stay as they are.
#pragma once

#include "drivers/cpu/plan.h"

namespace tenon::cpu {

// Whether the node has a 16-bit first input, and its operator is served in this way.
bool is_widened(const NodeView& node);

PlanPointer plan_widened(const tn_driver_node& node, const Operator& entry, const Kernels& kernels);

}  // namespace tenon::cpu
