// Gathers and scatters. Taking whole slices is taking elements, with indices that are broadcast.
#include <algorithm>

#include "kernels/portable/planning/family.h"

namespace tenon::portable {
namespace {

enum Indexes : uint8_t { slices, elements };

// The shape of the values, with the strides of the values, the data and the indices.
Space indexing_space(Indexes kind, const tn_tensor_type& values, const tn_tensor_type& data,
                     const tn_tensor_type& indices, int64_t axis) {
  tn_tensor_type off_axis = data;
  off_axis.strides[axis] = 0;
  if (kind == elements) {
    return space_of({&values, &off_axis, &indices});
  }
  tn_tensor_type spread_indices{};
  std::copy_n(indices.strides, indices.rank, spread_indices.strides + axis);
  std::fill_n(off_axis.strides + axis, indices.rank, 0);
  std::copy(data.strides + axis + 1, data.strides + data.rank,
            off_axis.strides + axis + indices.rank);
  return space_of({&values, &off_axis, &spread_indices});
}

IndexingArguments arguments_for(const Space& space, const tn_tiling& tiling, tn_dtype dtype,
                                const tn_tensor_type& data, const tn_tensor_type& indices,
                                int64_t axis) {
  return {.tiling = tiling,
          .data = operand_of(space, 1, dtype),
          .indices = operand_of(space, 2, indices.dtype),
          .values = operand_of(space, 0, dtype),
          .axis_size = data.shape[axis],
          .axis_stride = data.strides[axis]};
}

void launch_gather(Planning& planning, Indexes kind, const View& result, const View& data,
                   const View& indices, int64_t axis, bool allows_negative) {
  Space space = simplified(indexing_space(kind, result.type, data.type, indices.type, axis));
  const tn_tiling tiling = tile_freely(space, TILE_SIZE);
  IndexingArguments arguments =
      arguments_for(space, tiling, bits_of(data.type.dtype), data.type, indices.type, axis);
  arguments.allows_negative = allows_negative ? 1 : 0;
  planning.launch("gather", TN_I64, block_count(tiling), {data.place, indices.place, result.place},
                  arguments);
}

void plan_gather(Planning& planning, int kind) {
  planning.check_indices();
  launch_gather(planning, static_cast<Indexes>(kind), {Planning::output_place(), planning.output()},
                {planning.input_place(0), planning.input(0)},
                {planning.input_place(1), planning.input(1)}, planning.integer("axis"),
                planning.integer("negative_indices") != 0);
}

void plan_scatter(Planning& planning, int kind) {
  const tn_tensor_type& data = planning.output();
  const tn_tensor_type& indices = planning.input(1);
  const int64_t axis = planning.integer("axis");
  const bool adds = planning.text("reduction") == "add";
  const tn_dtype dtype = adds ? data.dtype : bits_of(data.dtype);

  Space others = indexing_space(static_cast<Indexes>(kind), planning.input(2), data, indices, axis);
  const Dimension line = remove_axis(others, axis);
  const Space space = prepended(line, simplified(others));
  const int64_t width = std::min<int64_t>(line.size, SCATTER_WIDTH);
  const tn_tiling tiling = tiling_of(space, line.size, SMALL_TILE_SIZE / width);

  IndexingArguments arguments = arguments_for(space, tiling, dtype, data, indices, axis);
  arguments.allows_negative = planning.integer("negative_indices");
  arguments.adds = adds ? 1 : 0;
  planning.check_indices();
  planning.launch("scatter", wrapping_number_for(dtype), block_count(tiling),
                  {Planning::output_place(), planning.input_place(1), planning.input_place(2)},
                  arguments);
}

}  // namespace

void launch_gather_elements(Planning& planning, const View& result, const View& data,
                            const View& indices, int64_t axis, bool allows_negative) {
  launch_gather(planning, elements, result, data, indices, axis, allows_negative);
}

std::span<const Operator> indexing_operators() {
  static constexpr Operator operators[] = {
      {"gather", "axis negative_indices", 2, plan_gather, slices},
      {"gather_elements", "axis negative_indices", 2, plan_gather, elements},
      {"scatter", "axis negative_indices reduction", 3, plan_scatter, slices},
      {"scatter_elements", "axis negative_indices reduction", 3, plan_scatter, elements},
  };
  return operators;
}

}  // namespace tenon::portable
