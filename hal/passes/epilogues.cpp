#include "hal/passes/passes.h"

namespace tenon::hal {

Ir fuse_epilogues(Ir ir, Device& /*device*/) {
  return ir;
}

}  // namespace tenon::hal
