// Strided views of host memory, and the loop over their indices.
#pragma once

#include <tenon/types.h>

#include <array>
#include <iterator>
#include <span>
#include <type_traits>
#include <vector>

#include "drivers/reference/element.h"

namespace tenon::reference {

// A place in a tensor. Entries past the rank are zero.
using Index = std::array<int64_t, TN_MAX_RANK>;

// Every index of a shape that is not empty, in row-major order: `for (const Index& at : indices)`.
class Indices {
 public:
  class Iterator {
   public:
    explicit Iterator(const Indices& range) : range_(&range) {}

    const Index& operator*() const { return index_; }
    bool operator==(std::default_sentinel_t /*end*/) const { return done_; }

    void operator++() {
      for (size_t axis = range_->rank_; axis-- > 0;) {
        if (++index_[axis] < range_->shape_[axis]) {
          return;
        }
        index_[axis] = 0;
      }
      done_ = true;
    }

   private:
    const Indices* range_;
    Index index_{};
    bool done_ = false;
  };

  explicit Indices(std::span<const int64_t> shape);

  // Only the indices that are 0 on `axis`: the start of each line along it.
  Indices without(size_t axis) const;
  int64_t count() const;

  Iterator begin() const { return Iterator(*this); }
  static std::default_sentinel_t end() { return std::default_sentinel; }

 private:
  Index shape_{};
  size_t rank_;
};

// A view, which owns nothing. Its elements are read as double, int64_t or uint64_t.
class Tensor {
 public:
  Tensor(const tn_tensor_type& type, std::byte* data) : type_(type), data_(data) {}

  tn_dtype dtype() const { return type_.dtype; }
  size_t rank() const { return type_.rank; }
  size_t last_axis() const { return rank() - 1; }
  int64_t size(size_t axis) const { return type_.shape[axis]; }
  std::span<const int64_t> shape() const { return {type_.shape, type_.rank}; }
  Indices indices() const { return Indices(shape()); }

  // The part at `position` along `axis`, with that axis removed.
  Tensor select(size_t axis, int64_t position) const;
  // `length` positions from `start` along `axis`.
  Tensor narrow(size_t axis, int64_t start, int64_t length) const;
  // The same elements with a new axis of size 1.
  Tensor insert_axis(size_t axis) const;
  // The elements along `axis` from `start` on, as a tensor of rank 1.
  Tensor line(size_t axis, const Index& start) const;

  template <typename Number = double>
  Number load(const Index& at) const {
    if constexpr (std::is_floating_point_v<Number>) {
      return load_real(dtype(), address(at));
    } else {
      return static_cast<Number>(load_integer(dtype(), address(at)));
    }
  }

  template <typename Number>
  void store(const Index& at, Number value) const {
    if constexpr (std::is_same_v<Number, bool>) {
      store_element(dtype(), address(at), static_cast<uint64_t>(value));
    } else {
      store_element(dtype(), address(at), value);
    }
  }

  // Every element, in row-major order.
  template <typename Number = double>
  std::vector<Number> load_all() const;
  void store_all(std::span<const double> values) const;

  // These move bits, between tensors of one dtype, so that even a NaN's payload survives.
  void copy_element(const Index& at, const Tensor& source, const Index& source_at) const;
  void copy_all(const Tensor& source) const;

 private:
  std::byte* address(const Index& at) const {
    int64_t offset = 0;
    for (size_t axis = 0; axis < rank(); ++axis) {
      offset += at[axis] * type_.strides[axis];
    }
    return advance(offset);
  }

  std::byte* advance(int64_t elements) const {
    return data_ + elements * static_cast<int64_t>(element_size(dtype()));
  }

  tn_tensor_type type_;
  std::byte* data_;
};

}  // namespace tenon::reference
