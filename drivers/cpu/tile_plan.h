// Runs a tile program over tiles that fit in a core's first cache.
#pragma once

#include "drivers/cpu/plan.h"
#include "kernels/portable/planning/tile_program.h"

namespace tenon::cpu {

PlanPointer plan_tiles(portable::TileTask task, const Kernels& kernels);

}  // namespace tenon::cpu
