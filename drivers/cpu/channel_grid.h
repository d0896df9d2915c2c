// Passes over tensors of one shape that treat each channel apart: those of batch norm, and the sums
// that give a bias its gradient.
#pragma once

#include "drivers/cpu/plan.h"
#include "drivers/cpu/strided_loop.h"
#include "kernels/cpu/training_kernels.h"

namespace tenon::cpu {

class ChannelGrid {
 public:
  using Loop = StridedLoop<3>;  // x, the gradient, the result

  // Either the channels, or the innermost of the other dimensions, must be contiguous in all three.
  static bool suits(const Loop::Dimension& channels, const Loop& places);

  ChannelGrid(const Loop::Dimension& channels, const Loop& places, const Kernels& kernels);

  int64_t channels() const { return channels_.size; }
  int64_t places() const { return places_; }

  // What `add_moments` needs, at the start of which it leaves the sums and then the products.
  uint64_t moments_size() const { return whole_lines(2 * blocks_ * channels() * sizeof(double)); }

  // Both take the pointers of `tensors`, which are to whole tensors and to a number for each
  // channel.
  void add_moments(const ChannelBlock& tensors, double* moments, Team& team) const;
  void map(const ChannelBlock& tensors, const ChannelMap& map, Team& team) const;

 private:
  // Calls body(block, channel, block_number, result_offset) for every part of the tensors.
  template <typename Body>
  void for_each_part(const ChannelBlock& tensors, Team& team, const Body& body) const;

  const ChannelKernels& kernels_;
  Loop::Dimension channels_;
  int64_t places_;
  bool has_channels_inside_;
  Loop rows_;
  int64_t row_length_;  // unless the channels are inside
  int64_t strip_channels_;
  int64_t block_rows_;
  int64_t blocks_;
};

// Null unless the node is a reduce_sum that keeps one dimension, and does not run along one row.
PlanPointer plan_channel_sums(const NodeView& node, const Kernels& kernels);

}  // namespace tenon::cpu
