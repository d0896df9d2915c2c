// One vector kernel, applied to a tile.
#pragma once

#include <tenon/driver_kernels.h>

#include <array>
#include <cstddef>
#include <variant>

#include "kernels/cpu/tile_kernels.h"

namespace tenon::cpu {

// Where a value's elements lie. A stride is 0 where it repeats.
struct TilePlace {
  // The bases are the operands, as a program counts them, and then these.
  static constexpr int scratch = TN_KERNEL_MAX_BUFFERS;
  static constexpr int literals = scratch + 1;
  static constexpr int none = literals + 1;

  int base = none;
  int64_t offset = 0;  // in elements, as the strides are
  int64_t row_stride = 0;
  int64_t column_stride = 0;
  int64_t element_size = sizeof(float);
};

// One tile, which is smaller at the far edges.
struct Tile {
  std::array<std::byte*, TilePlace::none + 1> bases;  // an operand's is the tile's first element
  int64_t rows;
  int64_t columns;
};

struct TileCall {
  // These take the same arguments as a MapKernel, and need different loops.
  struct WholeRows {
    MapKernel kernel;
  };
  struct Write {
    MapKernel kernel;
  };
  using Kernel = std::variant<MapKernel, ZipKernel, TernaryKernel, ReductionKernel, WholeRows,
                              NormKernel, BlockKernel, Write>;

  void run(const Tile& tile, bool is_full_width) const;

  Kernel kernel;
  TilePlace target;
  std::array<TilePlace, 3> sources;
  double epsilon = 0;
  bool joins_rows = false;  // whether a tile of the full width is one run for every operand
};

}  // namespace tenon::cpu
