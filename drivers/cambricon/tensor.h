// A tensor as a plan sees it: a type, and a place that each launch turns into an address.
#pragma once

#include <tenon/types.h>

#include <cstddef>
#include <vector>

namespace tenon::cambricon {

using Sizes = std::vector<int64_t>;

struct Place {
  enum class Base : uint8_t { nowhere, input, output, workspace };

  Base base = Base::nowhere;
  size_t index = 0;    // of the input or the output
  int64_t offset = 0;  // in bytes
};

// Every function gives a view of the same memory.
struct Tensor {
  static Tensor dense(tn_dtype dtype, const Sizes& shape, Place place);

  int rank() const { return static_cast<int>(shape.size()); }
  int64_t count() const;
  // How many elements lie from the first to the last. No stride may be negative.
  int64_t span() const;
  bool is_dense() const;

  // It must be dense.
  Tensor reshape(const Sizes& new_shape) const { return dense(dtype, new_shape, place); }
  // As [what precedes the axis, the axis, what follows]. It must be dense.
  Tensor around(int64_t axis) const;
  // Dimension i of the result is dimension order[i] of this.
  Tensor permute(const Sizes& order) const;
  Tensor reverse(int axis) const;
  Tensor slice(int axis, int64_t start, int64_t length) const;
  // With size 1 wherever it is broadcast, and the reverse.
  Tensor compact() const;
  Tensor broadcast(const Sizes& new_shape) const;
  // The low bytes of each element.
  Tensor low_bytes(tn_dtype narrower) const;

  tn_dtype dtype = 0;  // 0 for an input that is left out
  Sizes shape;
  Sizes strides;
  Place place;
};

}  // namespace tenon::cambricon
