#include "drivers/cambricon/tensor.h"

#include <numeric>

#include "drivers/common/dtypes.h"

namespace tenon::cambricon {
namespace {

int64_t product(Sizes::const_iterator begin, Sizes::const_iterator end) {
  return std::accumulate(begin, end, int64_t{1}, std::multiplies());
}

}  // namespace

Tensor Tensor::dense(tn_dtype dtype, const Sizes& shape, Place place) {
  Sizes strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), int64_t{1},
                      std::multiplies());
  return {dtype, shape, strides, place};
}

int64_t Tensor::count() const {
  return product(shape.begin(), shape.end());
}

int64_t Tensor::span() const {
  int64_t last = 0;
  for (int axis = 0; axis < rank(); ++axis) {
    last += (shape[axis] - 1) * strides[axis];
  }
  return last + 1;
}

bool Tensor::is_dense() const {
  const Sizes wanted = reshape(shape).strides;
  for (int axis = 0; axis < rank(); ++axis) {
    if (shape[axis] > 1 && strides[axis] != wanted[axis]) {
      return false;
    }
  }
  return true;
}

Tensor Tensor::around(int64_t axis) const {
  const auto middle = shape.begin() + axis;
  return reshape({product(shape.begin(), middle), *middle, product(middle + 1, shape.end())});
}

Tensor Tensor::permute(const Sizes& order) const {
  Tensor view = *this;
  for (int axis = 0; axis < rank(); ++axis) {
    view.shape[axis] = shape[order[axis]];
    view.strides[axis] = strides[order[axis]];
  }
  return view;
}

Tensor Tensor::reverse(int axis) const {
  Tensor view = *this;
  view.place.offset += (shape[axis] - 1) * strides[axis] * driver::element_size(dtype);
  view.strides[axis] = -strides[axis];
  return view;
}

Tensor Tensor::slice(int axis, int64_t start, int64_t length) const {
  Tensor view = *this;
  view.place.offset += start * strides[axis] * driver::element_size(dtype);
  view.shape[axis] = length;
  return view;
}

Tensor Tensor::compact() const {
  Tensor view = *this;
  for (int axis = 0; axis < rank(); ++axis) {
    view.shape[axis] = strides[axis] == 0 ? 1 : shape[axis];
  }
  return view;
}

Tensor Tensor::broadcast(const Sizes& new_shape) const {
  Tensor view{dtype, new_shape, strides, place};
  for (int axis = 0; axis < rank(); ++axis) {
    view.strides[axis] = shape[axis] == 1 ? 0 : strides[axis];
  }
  return view;
}

Tensor Tensor::low_bytes(tn_dtype narrower) const {
  Tensor view{narrower, shape, strides, place};
  for (int64_t& stride : view.strides) {
    stride *= driver::element_size(dtype) / driver::element_size(narrower);
  }
  return view;
}

}  // namespace tenon::cambricon
