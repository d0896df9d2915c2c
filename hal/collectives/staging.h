// Runs a collective on the transport, a piece at a time, for any device's memory.
#pragma once

#include "hal/collectives/transport.h"
#include "hal/device/stream.h"

namespace tenon::hal {

// A collective with its operands. One that the rank does not use may have no block.
struct PlacedCollective {
  Collective collective;
  Place source;
  Place target;
  bool is_in_place = false;  // needed only for an all-to-all
};

// The operands are the device's, and no work is using them. What the host cannot reach is staged by
// copies on `stream`, which may still be running on return, or if that is null by copies that have
// ended.
void run_on_transport(const TransportGroup& group, const PlacedCollective& work, Device& device,
                      Stream* stream);

}  // namespace tenon::hal
