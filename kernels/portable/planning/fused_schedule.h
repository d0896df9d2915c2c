// A tile program as a portable kernel runs it: in the passes that sweeps.h describes, and with a
// slot of scratch for each value that outlives its step.
#pragma once

#include <string>

#include "kernels/portable/planning/tile_program.h"

namespace tenon::portable {

struct ScheduledInstruction : TileInstruction {
  int pass = 0;
  int last_pass = 0;  // that needs its step
  int step = 0;
  int slot = no_value;  // per-row values have slots of their own
};

struct FusedSchedule {
  // With `merges_steps`, neighbouring instructions that work element by element share a step.
  FusedSchedule(const TileProgram& program, bool merges_steps);

  int pass_count() const { return instructions.back().pass + 1; }

  std::vector<ScheduledInstruction> instructions;
  int tile_slots = 0;
  int row_slots = 0;
  int tile_size = 0;
  int row_capacity = 0;
};

// The schedule's steps are merged.
std::string generate_source(const FusedSchedule& schedule);

}  // namespace tenon::portable
