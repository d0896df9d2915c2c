// The window that a convolution or a pool slides over x [N, C, ...].
#pragma once

#include "bindings/models/onnx/operators/formulas.h"

namespace tenon::models::onnx {

inline constexpr int64_t first_spatial_axis = 2;

// Each list has an entry for each spatial axis.
struct Window {
  // From a node's strides, dilations and pads.
  Window(const NodeInfo& node, Integers size);

  [[nodiscard]] size_t rank() const { return kernel.size(); }
  // From its first element to just past its last.
  [[nodiscard]] Dim reach(size_t axis) const;
  // Shares out the padding of an axis. An odd element goes behind, or else in front.
  void split_padding(size_t axis, int64_t total, bool odd_behind);
  // As the attributes of Tenon's operators, without the kernel.
  [[nodiscard]] Settings settings() const;

  Integers kernel;
  Integers strides;
  Integers dilations;
  Integers before;
  Integers after;
};

// An attribute of `count` entries, which default to the least that is allowed.
Integers read_entries(const NodeInfo& node, std::string_view name, size_t count, int64_t least);
std::string_view read_auto_pad(const NodeInfo& node);
Shape spatial_shape(const Tensor& x);
// Drivers plan for each place of the longest axis that the symbols allow, which for a product of
// sizes is billions. So such an axis of x is fixed.
void bound_spatial_axes(const Tensor& x);
// The node's window over x, with the padding that auto_pad asks for.
Window read_window(const NodeInfo& node, const Tensor& x, Integers kernel);

// Where each element of each window lies in a flattened image. Both are [windows, elements].
struct Taps {
  Tensor position;  // of the nearest element that is not padding
  Tensor is_inside;
};

// `counts` has the number of windows along each axis.
Taps window_taps(const Node& node, const Window& window, const Shape& image, const Shape& counts);

// The convolution that a node's attributes describe. The bias may be left out. In convolution.cpp.
Tensor convolve(const NodeInfo& node, const Tensor& x, const Tensor& weight, const Tensor& bias);
// The average pool that they describe. In pooling.cpp.
Tensor average_pool(const NodeInfo& node, const Tensor& x);

}  // namespace tenon::models::onnx
