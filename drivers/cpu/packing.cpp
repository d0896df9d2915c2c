#include "drivers/cpu/packing.h"

#include <cstring>

namespace tenon::cpu {

uint64_t packed_layout(const Kernels& kernels) {
  return TN_LAYOUT_PRIVATE + kernels.matrix.panel_width;
}

uint64_t packed_size(const tn_tensor_type& type, const Kernels& kernels) {
  const Matrix matrix(type);
  const int64_t width = kernels.matrix.panel_width;
  return divide_up(matrix.columns, width) * width * matrix.rows * element_size(type.dtype);
}

bool takes_packed(const NodeView& node, uint32_t input) {
  const bool is_product = node.name() == "linear" || node.name() == "matmul";
  if (!is_product || input != 1 || node.input(0).dtype != TN_F32) {
    return false;
  }
  // Only one matrix, shared by the whole batch.
  const tn_tensor_type& b = node.input(1);
  for (uint32_t axis = 0; axis + 2 < b.rank; ++axis) {
    if (b.shape[axis] > 1 && b.strides[axis] != 0) {
      return false;
    }
  }
  return true;
}

void pack(const tn_tensor_type& type, const std::byte* source, std::byte* target,
          const Kernels& kernels, Team& team) {
  const Matrix matrix(type);
  const int64_t size = element_size(type.dtype);
  const int64_t width = kernels.matrix.panel_width;
  const int64_t panel_bytes = matrix.rows * width * size;
  const BlockKernel copy = type.dtype == TN_F32 ? kernels.conversion.block_to_f32.f32
                                                : kernels.conversion.block_of_16_bits;
  team.for_ranges(divide_up(matrix.columns, width), panel_bytes, [&](int64_t first, int64_t last) {
    for (int64_t panel = first; panel < last; ++panel) {
      const int64_t columns = std::min(width, matrix.columns - panel * width);
      if (columns < width) {
        std::memset(target + panel * panel_bytes, 0, panel_bytes);
      }
      copy({.rows = matrix.rows,
            .columns = columns,
            .source = source + panel * width * matrix.column_stride * size,
            .source_row_stride = matrix.row_stride,
            .source_column_stride = matrix.column_stride,
            .target = target + panel * panel_bytes,
            .target_row_stride = width});
    }
  });
}

}  // namespace tenon::cpu
