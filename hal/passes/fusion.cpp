#include "hal/passes/passes.h"

namespace tenon::hal {

PlacedGraph fuse(PlacedGraph graph, Device& /*device*/) {
  return graph;
}

}  // namespace tenon::hal
