// The constants that compiled subgraphs hold. Plans that name the same one share a copy.
#pragma once

#include <tenon/driver_subgraphs.h>

#include "drivers/sim/memory.h"

namespace tenon::sim {

// Thrown when the runtime cannot read a constant. It has kept the reason itself.
struct UnreadableConstant : std::exception {
  explicit UnreadableConstant(tn_status cause) : status(cause) {}

  tn_status status;
};

// The bytes from the tensor's first element to its last, as they lie on the host.
std::shared_ptr<const Buffer> hold_constant(Device& device, const tn_subgraph& subgraph,
                                            uint32_t tensor);

// The tensor in the fractal layout. `type` is the tensor's as a node reads it, and is one matrix.
std::shared_ptr<const Buffer> hold_packed_constant(Device& device, const tn_subgraph& subgraph,
                                                   uint32_t tensor, const tn_tensor_type& type);

}  // namespace tenon::sim
