#include "kernels/portable/planning/space.h"

#include <algorithm>
#include <cstdlib>

namespace tenon::portable {
namespace {

// When operands run in different directions, each gets at least this many neighbouring elements:
// a GPU's warp, and two cache lines of f32.
constexpr int64_t crossed_tile_side = 32;

bool continues(const Dimension& inner, const Dimension& outer) {
  return std::ranges::equal(inner.strides, outer.strides, [&](int64_t stride, int64_t next) {
    int64_t end = 0;
    return !__builtin_mul_overflow(stride, inner.size, &end) && end == next;
  });
}

}  // namespace

Space space_of(std::initializer_list<const tn_tensor_type*> operands) {
  const tn_tensor_type& first = **operands.begin();
  Space space(first.rank);
  for (uint32_t axis = 0; axis < first.rank; ++axis) {
    Dimension& dimension = space[first.rank - 1 - axis];
    dimension.size = first.shape[axis];
    std::ranges::transform(operands, dimension.strides.begin(),
                           [&](const tn_tensor_type* operand) { return operand->strides[axis]; });
  }
  return space;
}

tn_tensor_type spread_result(const tn_tensor_type& result, const tn_tensor_type& x,
                             std::span<const int64_t> axes) {
  tn_tensor_type spread = x;
  const bool keeps_dims = result.rank == spread.rank;
  uint32_t next = 0;
  for (uint32_t axis = 0; axis < spread.rank; ++axis) {
    const bool is_reduced = std::ranges::find(axes, axis) != axes.end();
    spread.strides[axis] = is_reduced ? 0 : result.strides[next];
    next += is_reduced && !keeps_dims ? 0 : 1;
  }
  return spread;
}

Dimension remove_axis(Space& space, int64_t axis) {
  const auto position = space.end() - 1 - axis;
  const Dimension removed = *position;
  space.erase(position);
  return removed;
}

Space simplified(Space space, size_t leader) {
  std::erase_if(space, [](const Dimension& dimension) { return dimension.size == 1; });
  std::ranges::sort(
      space, {}, [&](const Dimension& dimension) { return std::abs(dimension.strides[leader]); });
  Space merged;
  for (const Dimension& dimension : space) {
    if (!merged.empty() && continues(merged.back(), dimension)) {
      merged.back().size *= dimension.size;
    } else {
      merged.push_back(dimension);
    }
  }
  return merged.empty() ? Space(1) : merged;
}

Space prepended(const Dimension& first, Space rest) {
  rest.insert(rest.begin(), first);
  return rest;
}

int64_t element_count(const Space& space) {
  int64_t count = 1;
  for (const Dimension& dimension : space) {
    count *= dimension.size;
  }
  return count;
}

bool crosses(const Dimension& columns, const Dimension& rows) {
  for (size_t operand = 0; operand < Dimension::max_operands; ++operand) {
    if (rows.strides[operand] == 1 && std::abs(columns.strides[operand]) > 1) {
      return true;
    }
  }
  return false;
}

tn_tiling tiling_of(const Space& space, int64_t tile_columns, int64_t tile_rows) {
  tn_tiling tiling{std::max<int64_t>(2, std::ssize(space)), {1, 1}, tile_columns, tile_rows};
  std::ranges::transform(space, tiling.shape, &Dimension::size);
  return tiling;
}

tn_tiling tile_freely(Space& space, int64_t capacity) {
  space.resize(std::max<size_t>(2, space.size()));
  const auto others = space.begin() + 1;
  auto rows = std::find_if(others, space.end(),
                           [&](const Dimension& other) { return crosses(space[0], other); });
  int64_t widest = capacity;
  if (rows == space.end()) {
    rows = std::ranges::max_element(others, space.end(), {}, &Dimension::size);
  } else {
    widest = std::max(crossed_tile_side, capacity / rows->size);
  }
  std::iter_swap(others, rows);
  const int64_t columns = std::min(space[0].size, widest);
  return tiling_of(space, columns, capacity / columns);
}

tn_operand operand_of(const Space& space, size_t index, tn_dtype dtype, int64_t offset) {
  tn_operand operand{dtype, offset};
  std::ranges::transform(space, operand.strides,
                         [&](const Dimension& dimension) { return dimension.strides[index]; });
  return operand;
}

int64_t block_count(const tn_tiling& tiling) {
  int64_t count = divide_up(tiling.shape[0], tiling.tile_columns) *
                  divide_up(tiling.shape[1], tiling.tile_rows);
  for (int64_t dimension = 2; dimension < tiling.rank; ++dimension) {
    count *= tiling.shape[dimension];
  }
  return count;
}

}  // namespace tenon::portable
