// The private layout of constant matrices, after Ascend's FRACTAL_NZ: row-major tiles of the
// profile's size, one column of tiles after another. The edges are padded to whole tiles.
#pragma once

#include <tenon/driver.h>

#include <span>

#include "drivers/sim/profile.h"

namespace tenon::sim {

inline constexpr uint64_t fractal_layout = TN_LAYOUT_PRIVATE + 1;
// Of matmul and of linear.
inline constexpr uint32_t weight_input = 1;

// Whether the input, if it is a constant, is packed.
bool is_packed_weight(const tn_driver_node& node, uint32_t input);

// The layout of the last two dimensions of `type`. Any others are broadcast.
class Fractal {
 public:
  Fractal(const Profile& profile, const tn_tensor_type& type);

  uint64_t size() const;
  int64_t position(int64_t row, int64_t column) const;
  // The padding keeps its poison, since no result may depend on it.
  void pack(const void* source, std::span<std::byte> target) const;

  // Copying from the first view to the second gives a row-major matrix with padded rows.
  tn_tensor_type packed_view() const;
  tn_tensor_type unpacked_view() const;
  // The original tensor, as a view of that matrix.
  tn_tensor_type unpacked_type() const;

 private:
  tn_tensor_type type_;
  int64_t tile_rows_;
  int64_t tile_columns_;
  int64_t tiles_down_;
  int64_t tiles_across_;
};

extern const tn_packing_extension packing_extension;

}  // namespace tenon::sim
