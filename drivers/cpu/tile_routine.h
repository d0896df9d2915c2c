// A tile program made into calls of vector kernels, for one tile at a time.
//
// A dense f32 input is read where it lies, and such an output is written by the kernel that
// computes it. Other values live in scratch. One that repeats along a tile's rows or columns is
// computed only once for them.
#pragma once

#include "drivers/cpu/plan.h"
#include "drivers/cpu/tile_call.h"
#include "kernels/portable/planning/tile_program.h"

namespace tenon::cpu {

class TileRoutine {
 public:
  // The tiling is of the task's space.
  TileRoutine(const portable::TileTask& task, const portable::tn_tiling& tiling,
              const Kernels& kernels);

  int64_t scratch_size() const { return scratch_size_; }  // in floats
  // Of one element, in the units of Team::for_ranges.
  int64_t cost() const { return cost_; }

  // A tile with no operands yet.
  Tile start(float* scratch) const;
  void run(const Tile& tile) const;

 private:
  class Compiler;

  std::vector<TileCall> calls_;
  std::vector<float> literals_;
  int64_t full_width_;
  int64_t scratch_size_ = 0;
  int64_t cost_ = 0;
};

}  // namespace tenon::cpu
