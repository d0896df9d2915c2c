// The space of indices that a kernel runs over, with every operand's strides, and how it is tiled.
#pragma once

#include <tenon/driver_kernels.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <vector>

namespace tenon::portable {

using tn_i64 = int64_t;
using tn_u64 = uint64_t;
#include "kernels/portable/arguments.h"

struct Dimension {
  // A fused group may use every buffer of a kernel.
  static constexpr size_t max_operands = TN_KERNEL_MAX_BUFFERS;

  int64_t size = 1;
  std::array<int64_t, max_operands> strides{};
};

// Innermost first, as in a tn_tiling.
using Space = std::vector<Dimension>;

constexpr int64_t divide_up(int64_t dividend, int64_t divisor) {
  return dividend / divisor + (dividend % divisor == 0 ? 0 : 1);
}

// The shape of the first operand, with the strides of them all.
Space space_of(std::initializer_list<const tn_tensor_type*> operands);

// A reduced result by the axes of x, with a stride of 0 along those that are gone.
tn_tensor_type spread_result(const tn_tensor_type& result, const tn_tensor_type& x,
                             std::span<const int64_t> axes);

// Takes out the dimension that is a tensor's `axis`.
Dimension remove_axis(Space& space, int64_t axis);

// The fewest dimensions that cover the same elements, in the order in which `leader` is stored.
// There is always at least one.
Space simplified(Space space, size_t leader = 0);

Space prepended(const Dimension& first, Space rest);
int64_t element_count(const Space& space);

// Whether some operand is dense along `rows` but scattered along `columns`.
bool crosses(const Dimension& columns, const Dimension& rows);

tn_tiling tiling_of(const Space& space, int64_t tile_columns, int64_t tile_rows);

// Tiles of at most `capacity` elements for independent work, which may reorder the dimensions
// after the first.
tn_tiling tile_freely(Space& space, int64_t capacity);

tn_operand operand_of(const Space& space, size_t index, tn_dtype dtype, int64_t offset = 0);
int64_t block_count(const tn_tiling& tiling);

}  // namespace tenon::portable
