// A loop over several strided tensors of one shape, as runs along its innermost dimension.
#pragma once

#include <tenon/types.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <vector>

namespace tenon::cpu {

template <size_t Tensors>
class StridedLoop {
 public:
  using Offsets = std::array<int64_t, Tensors>;  // in elements, one for each tensor

  struct Dimension {
    int64_t size;
    Offsets strides;
  };

  // The dimensions come outermost first. Neighbours that every tensor steps through evenly are
  // merged, so that runs are as long as they can be.
  explicit StridedLoop(const std::vector<Dimension>& dimensions) {
    for (const Dimension& dimension : dimensions) {
      count_ *= dimension.size;
      if (dimension.size == 1) {
        continue;
      }
      if (!outer_.empty() && continues(outer_.back(), dimension)) {
        outer_.back() = {outer_.back().size * dimension.size, dimension.strides};
      } else {
        outer_.push_back(dimension);
      }
    }
    if (!outer_.empty()) {
      inner_ = outer_.back();
      outer_.pop_back();
    }
  }

  // Over whole tensors, in the order in which the first lies in memory.
  static StridedLoop in_memory_order(std::vector<Dimension> dimensions) {
    std::sort(dimensions.begin(), dimensions.end(), [](const Dimension& a, const Dimension& b) {
      return std::abs(a.strides[0]) > std::abs(b.strides[0]);
    });
    return StridedLoop(dimensions);
  }

  static std::vector<Dimension> dimensions_of(
      const std::array<const tn_tensor_type*, Tensors>& types) {
    std::vector<Dimension> dimensions(types[0]->rank);
    for (size_t axis = 0; axis < dimensions.size(); ++axis) {
      dimensions[axis].size = types[0]->shape[axis];
      for (size_t tensor = 0; tensor < Tensors; ++tensor) {
        dimensions[axis].strides[tensor] = types[tensor]->strides[axis];
      }
    }
    return dimensions;
  }

  int64_t count() const { return count_; }
  // The size and strides of a whole run. A loop of one element has a size of 1 and strides of 0.
  const Dimension& inner() const { return inner_; }
  // The loop over the starts of the runs.
  StridedLoop outer() const { return StridedLoop(outer_); }
  const std::vector<Dimension>& outer_dimensions() const { return outer_; }

  Offsets offsets(int64_t position) const {
    Offsets result{};
    advance(result, inner_, position % inner_.size);
    position /= inner_.size;
    for (size_t axis = outer_.size(); position > 0 && axis-- > 0;) {
      advance(result, outer_[axis], position % outer_[axis].size);
      position /= outer_[axis].size;
    }
    return result;
  }

  // Calls body(offsets, length) for the runs that cover positions `first` to `last`.
  template <typename Body>
  void for_each_run(int64_t first, int64_t last, const Body& body) const {
    if (outer_.empty()) {
      Offsets start{};
      advance(start, inner_, first);
      body(start, last - first);
      return;
    }
    const Dimension& next = outer_.back();
    while (first < last) {
      // Divisions find the first run of a plane, and additions the others.
      int64_t skipped = first % inner_.size;
      Offsets start = offsets(first);
      for (int64_t run = first / inner_.size % next.size; run < next.size && first < last; ++run) {
        const int64_t length = std::min(inner_.size - skipped, last - first);
        body(start, length);
        first += length;
        advance(start, inner_, -skipped);
        advance(start, next, 1);
        skipped = 0;
      }
    }
  }

  // Calls body(offsets) for each position.
  template <typename Body>
  void for_each(int64_t first, int64_t last, const Body& body) const {
    for_each_run(first, last, [&](Offsets place, int64_t length) {
      for (int64_t index = 0; index < length; ++index) {
        body(place);
        advance(place, inner_, 1);
      }
    });
  }

 private:
  static bool continues(const Dimension& outer, const Dimension& inner) {
    Offsets end{};
    advance(end, inner, inner.size);
    return end == outer.strides;
  }

  static void advance(Offsets& place, const Dimension& dimension, int64_t steps) {
    for (size_t tensor = 0; tensor < Tensors; ++tensor) {
      place[tensor] += steps * dimension.strides[tensor];
    }
  }

  std::vector<Dimension> outer_;
  Dimension inner_{1, {}};
  int64_t count_ = 1;
};

}  // namespace tenon::cpu
