// How a tensor's elements lie in some storage, and the operations that need only change that.
#pragma once

#include <tenon/types.h>

#include "hal/ir/dim.h"

namespace tenon::hal {

struct TensorType {
  tn_dtype dtype = 0;
  Shape shape;

  size_t rank() const { return shape.size(); }
  Dim byte_count() const;  // when dense
  std::string text() const;
  bool operator==(const TensorType&) const = default;
};

// Throws for an unknown dtype, too many dimensions, a negative one, or a size that overflows.
void check_type(const TensorType& type);

struct View : TensorType {
  Shape strides;
  Dim offset;  // in elements, as the strides are
  uint64_t private_layout = 0;

  static View dense(const TensorType& type) { return {type, dense_strides(type.shape), 0}; }
  // Dense, with the dimensions in memory in this order, outermost first.
  static View ordered(const TensorType& type, std::span<const uint32_t> order);

  bool is_dense() const;
  // Whether both name the same element at every index.
  bool is_same_as(const View& other) const;
  // Whether it can be proved that no two elements share an address.
  bool is_injective() const;
  bool may_have_negative_stride() const;

  View transposed(std::span<const int64_t> permutation) const;
  View broadcast_to(const Shape& target) const;
  View sliced(size_t axis, const Dim& start, const Dim& length, int64_t step) const;
  // Nothing if the elements would have to move.
  std::optional<View> reshaped(const Shape& target) const;

  // In the canonical form that drivers are promised.
  tn_tensor_type evaluate(std::span<const int64_t> symbols) const;
};

// With a size of 1 along each dimension that only repeats its elements.
View without_repeats(View view);

bool is_empty(const tn_tensor_type& type);
// Fills in the strides that the canonical form fixes, and the layout that follows from them.
void make_canonical(tn_tensor_type& type);

// The bytes that a tensor touches, counted from its element at index zero.
struct Extent {
  int64_t begin = 0;
  int64_t end = 0;

  int64_t size() const { return end - begin; }
};
Extent extent_of(const tn_tensor_type& type);

}  // namespace tenon::hal
