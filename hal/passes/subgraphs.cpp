#include "hal/passes/passes.h"

namespace tenon::hal {

PlacedGraph group_subgraphs(PlacedGraph graph, Device& /*device*/) {
  return graph;
}

}  // namespace tenon::hal
