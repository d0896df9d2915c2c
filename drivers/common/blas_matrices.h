// A matmul or a linear node as the batched product of a BLAS, which counts in 32 bits.
#pragma once

#include <string_view>

#include "drivers/common/node.h"

namespace tenon::driver {

// Matrices whose lines are contiguous. The lines are their rows, or else their columns.
struct BlasMatrices {
  bool is_row_major;
  int32_t line_count;
  int32_t line_length;
  int32_t line_stride;
  int32_t batch_count;
  int64_t batch_stride;
};

// c = a b, and c is row-major.
struct BlasProduct {
  BlasMatrices a;
  BlasMatrices b;
  BlasMatrices c;
};

// Declines strides and sizes that do not fit, in the name of the library.
BlasProduct as_blas_product(const NodeView& node, std::string_view library);

}  // namespace tenon::driver
