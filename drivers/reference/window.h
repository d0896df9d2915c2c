// How the operators that slide a window, and their gradients, line it up with x.
#pragma once

#include <optional>
#include <vector>

#include "drivers/reference/operator.h"

namespace tenon::reference {

// The batch and the channel come before the spatial axes.
constexpr size_t leading_axes = 2;

// How the taps of a window line up with x. Each Index here has only the spatial axes.
class Window {
 public:
  explicit Window(const Call& call)
      : sizes_(call.inputs[0].shape().subspan(leading_axes)),
        strides_(call.node.integers("strides")),
        dilations_(call.node.integers("dilations")),
        pads_begin_(call.node.integers("pads_begin")),
        pads_end_(call.node.integers("pads_end")) {}

  // Where `tap` of the window for `output` falls. It may be outside x.
  Index place(const Index& output, const Index& tap) const {
    Index place{};
    for (size_t axis = 0; axis < sizes_.size(); ++axis) {
      place[axis] =
          output[axis] * strides_[axis] + tap[axis] * dilations_[axis] - pads_begin_[axis];
    }
    return place;
  }

  // For a transposed convolution: the place in x, if any, that `tap` carries to `output`.
  std::optional<Index> origin(const Index& output, const Index& tap) const {
    Index place{};
    for (size_t axis = 0; axis < sizes_.size(); ++axis) {
      const int64_t distance = output[axis] + pads_begin_[axis] - tap[axis] * dilations_[axis];
      if (distance % strides_[axis] != 0) {
        return std::nullopt;
      }
      place[axis] = distance / strides_[axis];
    }
    return is_inside(place) ? std::optional(place) : std::nullopt;
  }

  bool is_inside(const Index& place) const {
    for (size_t axis = 0; axis < sizes_.size(); ++axis) {
      if (place[axis] < 0 || place[axis] >= sizes_[axis]) {
        return false;
      }
    }
    return true;
  }

  // Of a place inside x, in a plane, in row-major order.
  int64_t position(const Index& place) const {
    int64_t position = 0;
    for (size_t axis = 0; axis < sizes_.size(); ++axis) {
      position = position * sizes_[axis] + place[axis];
    }
    return position;
  }

  bool overhangs_padding(const Index& place) const {
    for (size_t axis = 0; axis < sizes_.size(); ++axis) {
      if (place[axis] >= sizes_[axis] + pads_end_[axis]) {
        return true;
      }
    }
    return false;
  }

 private:
  std::span<const int64_t> sizes_;
  std::span<const int64_t> strides_;
  std::span<const int64_t> dilations_;
  std::span<const int64_t> pads_begin_;
  std::span<const int64_t> pads_end_;
};

inline Indices spatial_indices(const Tensor& tensor) {
  return Indices(tensor.shape().subspan(leading_axes));
}

inline Index full_index(int64_t batch, int64_t channel, const Index& place) {
  return {batch, channel, place[0], place[1], place[2]};
}

// What one window covers in every channel of x, in the order of a filter's elements.
inline std::vector<double> load_patch(const Tensor& x, int64_t batch, const Window& window,
                                      const Index& output, const Indices& taps) {
  const int64_t tap_count = taps.count();
  std::vector<double> patch(x.size(1) * tap_count, 0);
  int64_t tap_number = 0;
  for (const Index& tap : taps) {
    const Index place = window.place(output, tap);
    if (window.is_inside(place)) {
      for (int64_t channel = 0; channel < x.size(1); ++channel) {
        patch[channel * tap_count + tap_number] = x.load(full_index(batch, channel, place));
      }
    }
    ++tap_number;
  }
  return patch;
}

// What one window of a pooling covers.
struct Cover {
  // Of its average.
  double divisor(bool count_padding) const {
    return static_cast<double>(values.size() + (count_padding ? padding : 0));
  }

  std::vector<int64_t> positions;  // in a plane of x, in row-major order
  std::vector<double> values;
  size_t padding = 0;  // how many taps fall on it
};

// Calls `visit(at, cover)` for each window of a pooling, whose result has the shape of `pooled`.
template <typename Visit>
void for_each_cover(const Call& call, const Tensor& pooled, Visit visit) {
  const Tensor& x = call.inputs[0];
  const Window window(call);
  const Indices taps(call.node.integers("kernel"));
  Cover cover;
  for (const Index& at : pooled.indices()) {
    cover.positions.clear();
    cover.values.clear();
    cover.padding = 0;
    for (const Index& tap : taps) {
      const Index place = window.place({at[2], at[3], at[4]}, tap);
      if (window.is_inside(place)) {
        cover.positions.push_back(window.position(place));
        cover.values.push_back(x.load(full_index(at[0], at[1], place)));
      } else if (!window.overhangs_padding(place)) {
        ++cover.padding;
      }
    }
    visit(at, cover);
  }
}

}  // namespace tenon::reference
