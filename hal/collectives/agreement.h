// The checking mode: ranks compare what they are about to run.
#pragma once

#include "hal/collectives/transport.h"

namespace tenon::hal {

// Asks each rank that takes part, and throws TN_ERROR_COMM_LOST, naming those that disagree.
void require_agreement(const TransportGroup& group, const Collective& collective);

}  // namespace tenon::hal
