// Merges the nodes that fall back, so that what passes between them stays on the host.
#pragma once

#include "hal/compiler/placement.h"

namespace tenon::hal {

void group_host_runs(PlacedGraph& graph);

}  // namespace tenon::hal
