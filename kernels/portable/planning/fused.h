// Plans a fused group as one launch of a portable kernel. Both functions take a node of
// fused_operator, and may throw Unsupported.
#pragma once

#include "kernels/portable/planning/planner.h"

namespace tenon::portable {

// For the interpreter, which is the variant "fused_f32".
Recipe plan_interpreted(const tn_driver_node& node);

struct GeneratedRecipe {
  Recipe recipe;
  // In the dialect, for f32. It depends on no size, stride or literal, and holds no name of the
  // model's.
  std::string source;
};

GeneratedRecipe plan_generated(const tn_driver_node& node);

}  // namespace tenon::portable
