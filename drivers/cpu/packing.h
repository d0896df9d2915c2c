// The private layout of a constant matrix [K, N]: panels of the kernels' width, each with all K
// rows, one after another, in the matrix's own dtype.
#pragma once

#include "drivers/cpu/plan.h"

namespace tenon::cpu {

// The last two dimensions of a tensor.
struct Matrix {
  explicit Matrix(const tn_tensor_type& type)
      : rows(type.shape[type.rank - 2]),
        columns(type.shape[type.rank - 1]),
        row_stride(type.strides[type.rank - 2]),
        column_stride(type.strides[type.rank - 1]) {}

  int64_t rows;
  int64_t columns;
  int64_t row_stride;
  int64_t column_stride;
};

// Copies a matrix into panels of `width` columns, in the format that `copy` gives.
struct PanelCopier {
  void operator()(const Matrix& matrix, const std::byte* source, std::byte* target) const;

  BlockKernel copy;
  int64_t source_size;  // of an element
  int64_t target_size;
  int64_t width;
};

uint64_t packed_layout(const Kernels& kernels);
uint64_t packed_size(const tn_tensor_type& type, const Kernels& kernels);

// Whether the node would take this input packed, were it constant.
bool takes_packed(const NodeView& node, uint32_t input, const Kernels& kernels);

void pack(const tn_tensor_type& type, const std::byte* source, std::byte* target,
          const Kernels& kernels, Team& team);

}  // namespace tenon::cpu
