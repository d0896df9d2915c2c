// A graph as text for people.
#pragma once

#include "hal/compiler/placement.h"

namespace tenon::hal {

// Of the live nodes. `placements` is empty before placement.
std::string to_graphviz(std::string_view title, const Ir& ir,
                        std::span<const Placement> placements);

// The operators in a group, separated by spaces; "" for any other node.
std::string member_names(const Node& node);

}  // namespace tenon::hal
