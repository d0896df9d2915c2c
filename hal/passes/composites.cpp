#include "hal/passes/passes.h"

namespace tenon::hal {

Ir recognize_composites(Ir ir) {
  return ir;
}

}  // namespace tenon::hal
