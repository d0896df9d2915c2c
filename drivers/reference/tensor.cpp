#include "drivers/reference/tensor.h"

#include <algorithm>
#include <cstring>

namespace tenon::reference {

Indices::Indices(std::span<const int64_t> shape) : rank_(shape.size()) {
  std::copy(shape.begin(), shape.end(), shape_.begin());
}

Indices Indices::without(size_t axis) const {
  Indices fewer = *this;
  fewer.shape_[axis] = 1;
  return fewer;
}

int64_t Indices::count() const {
  int64_t count = 1;
  for (size_t axis = 0; axis < rank_; ++axis) {
    count *= shape_[axis];
  }
  return count;
}

Tensor Tensor::select(size_t axis, int64_t position) const {
  Tensor part = narrow(axis, position, 1);
  for (size_t later = axis + 1; later < rank(); ++later) {
    part.type_.shape[later - 1] = type_.shape[later];
    part.type_.strides[later - 1] = type_.strides[later];
  }
  --part.type_.rank;
  return part;
}

Tensor Tensor::narrow(size_t axis, int64_t start, int64_t length) const {
  Tensor part(type_, advance(start * type_.strides[axis]));
  part.type_.shape[axis] = length;
  return part;
}

Tensor Tensor::insert_axis(size_t axis) const {
  Tensor wider = *this;
  for (size_t later = axis; later < rank(); ++later) {
    wider.type_.shape[later + 1] = type_.shape[later];
    wider.type_.strides[later + 1] = type_.strides[later];
  }
  wider.type_.shape[axis] = 1;
  ++wider.type_.rank;
  return wider;
}

Tensor Tensor::line(size_t axis, const Index& start) const {
  return {{dtype(), 1, {size(axis) - start[axis]}, {type_.strides[axis]}, TN_LAYOUT_STRIDED},
          address(start)};
}

template <typename Number>
std::vector<Number> Tensor::load_all() const {
  std::vector<Number> values(indices().count());
  auto value = values.begin();
  for (const Index& at : indices()) {
    *value++ = load<Number>(at);
  }
  return values;
}

template std::vector<double> Tensor::load_all() const;
template std::vector<int64_t> Tensor::load_all() const;
template std::vector<uint64_t> Tensor::load_all() const;

void Tensor::store_all(std::span<const double> values) const {
  auto value = values.begin();
  for (const Index& at : indices()) {
    store(at, *value++);
  }
}

void Tensor::copy_element(const Index& at, const Tensor& source, const Index& source_at) const {
  // In place, the two are the same element.
  std::memmove(address(at), source.address(source_at), element_size(dtype()));
}

void Tensor::copy_all(const Tensor& source) const {
  for (const Index& at : indices()) {
    copy_element(at, source, at);
  }
}

}  // namespace tenon::reference
