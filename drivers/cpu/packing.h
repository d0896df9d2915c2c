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

uint64_t packed_layout(const Kernels& kernels);
uint64_t packed_size(const tn_tensor_type& type, const Kernels& kernels);

// Whether the node would take this input packed, were it constant.
bool takes_packed(const NodeView& node, uint32_t input);

void pack(const tn_tensor_type& type, const std::byte* source, std::byte* target,
          const Kernels& kernels, Team& team);

}  // namespace tenon::cpu
