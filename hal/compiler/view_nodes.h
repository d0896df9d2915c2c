// The operators that change only how elements are addressed.
#pragma once

#include "hal/ir/ir.h"

namespace tenon::hal {

bool is_view_node(const Node& node);

// The node's result as a view of the storage of its input, or nothing if the elements must move.
std::optional<View> view_result(const Ir& ir, const Node& node, const View& input);

}  // namespace tenon::hal
