// Runs the passes in their order.
#pragma once

#include "hal/compiler/options.h"
#include "hal/compiler/placement.h"

namespace tenon::hal {

// The graph at one point of the pipeline.
struct Stage {
  std::string name;
  int64_t node_count;
  std::string graphviz;
};
using Stages = std::vector<Stage>;

// The passes whose result holds for every value of the symbols. `stages` may be null.
Ir optimize(Ir ir, Device& device, const CompileOptions& options, Stages* stages);

// Placement and the passes after it, which run again for sizes that the device declines.
PlacedGraph place_and_group(const Ir& ir, Device& device, const CompileOptions& options,
                            Stages* stages);

}  // namespace tenon::hal
