#include "drivers/cpu/packing.h"

#include <cstring>

namespace tenon::cpu {

void PanelCopier::operator()(const Matrix& matrix, const std::byte* source,
                             std::byte* target) const {
  const int64_t row_bytes = width * target_size;
  if (matrix.columns % width != 0) {
    const int64_t panel_bytes = matrix.rows * row_bytes;
    std::memset(target + matrix.columns / width * panel_bytes, 0, panel_bytes);
  }
  // A row-major source is read a few whole rows at a time, as streams that prefetch well.
  const int64_t band = matrix.column_stride == 1 ? streamed_rows : matrix.rows;
  for (int64_t row = 0; row < matrix.rows; row += band) {
    for (int64_t column = 0; column < matrix.columns; column += width) {
      const int64_t offset = row * matrix.row_stride + column * matrix.column_stride;
      copy({.rows = std::min(band, matrix.rows - row),
            .columns = std::min(width, matrix.columns - column),
            .source = source + offset * source_size,
            .source_row_stride = matrix.row_stride,
            .source_column_stride = matrix.column_stride,
            .target = target + (column / width * matrix.rows + row) * row_bytes,
            .target_row_stride = width});
    }
  }
}

uint64_t packed_layout(const Kernels& kernels) {
  return TN_LAYOUT_PRIVATE + kernels.matrix.panel_width;
}

uint64_t packed_size(const tn_tensor_type& type, const Kernels& kernels) {
  const Matrix matrix(type);
  const int64_t width = kernels.matrix.panel_width;
  return divide_up(matrix.columns, width) * width * matrix.rows * element_size(type.dtype);
}

bool takes_packed(const NodeView& node, uint32_t input, const Kernels& kernels) {
  const bool is_product = node.name() == "linear" || node.name() == "matmul";
  if (!is_product || input != 1 || !is_computed_as_f32(node.input(0).dtype)) {
    return false;
  }
  const tn_tensor_type& b = node.input(1);
  if (2 * Matrix(b).columns < kernels.matrix.panel_width) {
    return false;  // it would be mostly padding
  }
  // Only one matrix, shared by the whole batch.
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
  const PanelCopier copy{type.dtype == TN_F32 ? kernels.conversion.block_to_f32.f32
                                              : kernels.conversion.block_of_16_bits,
                         size, size, width};
  team.for_ranges(divide_up(matrix.columns, width), panel_bytes, [&](int64_t first, int64_t last) {
    Matrix part = matrix;
    part.columns = std::min(matrix.columns, last * width) - first * width;
    copy(part, source + first * width * matrix.column_stride * size, target + first * panel_bytes);
  });
}

}  // namespace tenon::cpu
