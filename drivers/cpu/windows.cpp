#include "drivers/cpu/windows.h"

#include <functional>
#include <numeric>

#include "drivers/cpu/operators.h"

namespace tenon::cpu {
namespace {

constexpr uint32_t channel_axis = 1;
// The plans of a convolution keep a table of its taps.
constexpr int64_t most_convolution_taps = 1 << 20;

WindowAxis axis_of(const tn_tensor_type& x, const tn_tensor_type& result, uint32_t axis) {
  return {.input_size = x.shape[axis],
          .output_size = result.shape[axis],
          .x_stride = x.strides[axis],
          .result_stride = result.strides[axis]};
}

std::span<const int64_t> kernel_of(const NodeView& node) {
  return node.has_input(1)
             ? std::span(node.input(1).shape, node.input(1).rank).subspan(first_spatial_axis)
             : node.integers("kernel");
}

PlanPointer plan_convolution(const NodeView& node, const Kernels& kernels) {
  const Windows windows(node);
  const Filters filters(node, kernels);
  if (filters.is_depthwise()) {
    return plan_depthwise(windows, filters, kernels);
  }
  if (suits_winograd(windows, filters)) {
    return plan_winograd(windows, filters, kernels);
  }
  if (suits_tapwise(windows, filters)) {
    return plan_tapwise(windows, filters, kernels);
  }
  return plan_direct(windows, filters, kernels);
}

}  // namespace

Windows::Windows(const NodeView& node) : Windows(node, node.output(), kernel_of(node)) {
  has_bias = node.has_input(bias_input);
  has_addend = node.has_input(addend_input);
  activation = activation_of(node);
  if (has_bias) {
    require_contiguous(node.input(bias_input), 0, "bias");
  }
  if (has_addend) {
    const tn_tensor_type& addend = node.input(addend_input);
    require_contiguous(addend, channel_axis, "addend");
    batch.addend_stride = addend.strides[0];
    for (uint32_t axis = first_spatial_axis; axis < addend.rank; ++axis) {
      axes[axes.size() - addend.rank + axis].addend_stride = addend.strides[axis];
    }
  }
}

Windows::Windows(const NodeView& node, const tn_tensor_type& windowed,
                 std::span<const int64_t> kernel)
    : batch(axis_of(node.input(0), windowed, 0)), channels(node.input(0).shape[channel_axis]) {
  require_f32(node);
  require_contiguous(node.input(0), channel_axis, "x");
  require_contiguous(windowed, channel_axis,
                     &windowed == &node.output() ? "the result" : "gradient");
  if (node.name().find("convolution") != std::string_view::npos &&
      std::reduce(kernel.begin(), kernel.end(), int64_t{1}, std::multiplies()) >
          most_convolution_taps) {
    driver::unsupported("the tuned kernel takes at most {} taps", most_convolution_taps);
  }
  for (uint32_t index = 0; index < kernel.size(); ++index) {
    WindowAxis& axis = axes[axes.size() - kernel.size() + index];
    axis = axis_of(node.input(0), windowed, first_spatial_axis + index);
    axis.kernel_size = kernel[index];
    axis.step = node.integers("strides")[index];
    axis.dilation = node.integers("dilations")[index];
    axis.pad_begin = node.integers("pads_begin")[index];
    axis.pad_end = node.integers("pads_end")[index];
    // A step or a dilation that is never taken may be large enough to overflow.
    if (axis.kernel_size == 1) {
      axis.dilation = 1;
    }
    if (axis.output_size == 1 && node.name() != "convolution_transposed") {
      axis.step = 1;
    }
  }
}

bool is_window_operator(const NodeView& node) {
  const auto is_named = [&](const Operator& entry) {
    return node.name() == entry.declaration.name;
  };
  return std::ranges::any_of(window_operators(), is_named) &&
         is_computed_as_f32(node.input(0).dtype);
}

bool is_image(const NodeView& node, uint32_t operand) {
  if (node.name() == "convolution_backward_weight") {
    return operand < node.inputs().size();
  }
  // Inputs 1 and 2 of the others are a weight and a bias.
  return operand == 0 || operand == addend_input || operand >= node.inputs().size() ||
         node.name() == "max_pool_backward";
}

std::span<const Operator> window_operators() {
  // output_padding and ceil_mode decide only the result's shape.
  constexpr const char* pool = "kernel strides dilations pads_begin pads_end ceil_mode";
  static constexpr auto operators = std::to_array<Operator>({
      {{"convolution", "strides dilations pads_begin pads_end groups", 1, 3}, plan_convolution},
      {{"fused_convolution", "strides dilations pads_begin pads_end groups activation slope", 1, 4},
       plan_convolution},
      {{"convolution_transposed", "strides dilations pads_begin pads_end output_padding groups", 1,
        3},
       plan_convolution},
      {{"convolution_backward_weight", "kernel strides dilations pads_begin pads_end groups", 1, 2},
       plan_weight_gradient},
      {{"max_pool", pool, 1, 1}, plan_pool},
      {{"max_pool_indices", pool, 1, 1}, plan_max_pool_indices},
      {{"max_pool_backward", pool, 1, 2}, plan_max_pool_backward},
      {{"average_pool", "kernel strides dilations pads_begin pads_end ceil_mode count_padding", 1,
        1},
       plan_pool},
  });
  return operators;
}

}  // namespace tenon::cpu
