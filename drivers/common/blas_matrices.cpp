#include "drivers/common/blas_matrices.h"

#include <algorithm>
#include <limits>
#include <optional>

namespace tenon::driver {
namespace {

struct Extent {
  int64_t size = 1;
  int64_t stride = 0;
};

struct Matrices {
  Extent batch;
  Extent rows;
  Extent columns;
};

// Gives the one extent that walks both, if there is one.
std::optional<Extent> merge(Extent outer, Extent inner) {
  if (outer.size == 1 || inner.size == 1) {
    return outer.size == 1 ? inner : outer;
  }
  if (outer.stride != inner.size * inner.stride) {
    return std::nullopt;
  }
  return Extent{outer.size * inner.size, inner.stride};
}

Matrices as_matrices(const tn_tensor_type& type, std::string_view library) {
  const auto extent = [&](uint32_t axis) { return Extent{type.shape[axis], type.strides[axis]}; };
  Matrices matrices{{}, type.rank > 1 ? extent(type.rank - 2) : Extent{}, extent(type.rank - 1)};
  for (uint32_t axis = 0; axis + 2 < type.rank; ++axis) {
    const std::optional<Extent> merged = merge(matrices.batch, extent(axis));
    if (!merged) {
      unsupported("{} needs one stride for all the leading dimensions", library);
    }
    matrices.batch = *merged;
  }
  return matrices;
}

struct Problem {
  Matrices a;
  Matrices b;
  Matrices c;
};

// A batch that shares one b runs faster as one taller product.
Problem describe(const NodeView& node, std::string_view library) {
  Problem problem{as_matrices(node.input(0), library), as_matrices(node.input(1), library),
                  as_matrices(node.output(), library)};
  auto& [a, b, c] = problem;
  if (b.batch.size == 1 || b.batch.stride == 0) {
    const std::optional<Extent> a_rows = merge(a.batch, a.rows);
    const std::optional<Extent> c_rows = merge(c.batch, c.rows);
    const bool fold = a_rows && c_rows && a_rows->stride != 0;
    if (fold) {
      a = {{}, *a_rows, a.columns};
      c = {{}, *c_rows, c.columns};
    }
    b.batch = {c.batch.size, 0};
  }
  return problem;
}

// The distance between lines, if each line is contiguous and none overlaps the next.
std::optional<int64_t> leading_dimension(Extent lines, Extent line) {
  const int64_t leading = lines.size == 1 ? line.size : lines.stride;
  if ((line.size != 1 && line.stride != 1) || leading < line.size) {
    return std::nullopt;
  }
  return leading;
}

BlasMatrices as_lines(const Matrices& matrices, std::string_view library) {
  const bool is_row_major = leading_dimension(matrices.rows, matrices.columns).has_value();
  const Extent lines = is_row_major ? matrices.rows : matrices.columns;
  const Extent line = is_row_major ? matrices.columns : matrices.rows;
  const std::optional<int64_t> leading = leading_dimension(lines, line);
  if (!leading) {
    unsupported("{} needs the rows or the columns of each matrix to be contiguous", library);
  }
  if (std::max({matrices.batch.size, lines.size, *leading}) > std::numeric_limits<int32_t>::max()) {
    unsupported("{} counts in 32 bits", library);
  }
  return {
      .is_row_major = is_row_major,
      .line_count = static_cast<int32_t>(lines.size),
      .line_length = static_cast<int32_t>(line.size),
      .line_stride = static_cast<int32_t>(*leading),
      .batch_count = static_cast<int32_t>(matrices.batch.size),
      .batch_stride = matrices.batch.stride,
  };
}

}  // namespace

BlasProduct as_blas_product(const NodeView& node, std::string_view library) {
  const auto [a, b, c] = describe(node, library);
  const BlasProduct product{as_lines(a, library), as_lines(b, library), as_lines(c, library)};
  if (!product.c.is_row_major) {
    unsupported("{} needs the rows of the result to be contiguous", library);
  }
  return product;
}

}  // namespace tenon::driver
