// Collectives as the nodes of a graph.
#pragma once

#include "hal/collectives/comm.h"
#include "hal/ir/ir.h"

namespace tenon::hal {

// It lives as long as the process. Throws if there is none.
const Schema& collective_schema(std::string_view name, uint32_t version);

inline Comm& comm_of(const Node& node) {
  return static_cast<Comm&>(*node.comm);
}

// What a node runs. `input` has a dtype of 0 if the node has none.
Collective collective_of(const Node& node, const tn_tensor_type& input,
                         const tn_tensor_type& output);

}  // namespace tenon::hal
