// Cuts a placed graph into groups that each run as one step.
#pragma once

#include "hal/compiler/placement.h"

namespace tenon::hal {

enum class Role : uint8_t {
  outsider,  // joins no group
  link,      // joins one only on a path between two of its anchors
  anchor,    // always joins one
};

// Gives a group its schema and says who runs it, or gives nothing to leave its members as they are.
// The group has its operands and its body, which holds the constants whose sizes are fixed. Members
// are indices into the graph's nodes.
using GroupPlacer =
    std::function<std::optional<Placement>(Node& group, std::span<const size_t> members)>;

// There is a role for each node. No path leaves a group and comes back to it. The graph is whole
// until the last call of `place_group` returns.
void form_groups(PlacedGraph& graph, std::span<const Role> roles, const GroupPlacer& place_group);

// Adds to what "node.reason" says of the node that this one came from.
void add_reason(PlacedGraph& graph, size_t node, std::string_view reason);

}  // namespace tenon::hal
