#include "drivers/cpu/windows.h"

#include "drivers/cpu/operators.h"

namespace tenon::cpu {
namespace {

constexpr uint32_t channel_axis = 1;

WindowAxis axis_of(const NodeView& node, uint32_t axis) {
  return {
      .input_size = node.input(0).shape[axis],
      .output_size = node.output().shape[axis],
      .x_stride = node.input(0).strides[axis],
      .result_stride = node.output().strides[axis],
      .addend_stride = node.has_input(addend_input) ? node.input(addend_input).strides[axis] : 0};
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
  return plan_direct(windows, filters, kernels);
}

}  // namespace

Windows::Windows(const NodeView& node)
    : batch(axis_of(node, 0)),
      channels(node.input(0).shape[channel_axis]),
      has_bias(node.has_input(bias_input)),
      has_addend(node.has_input(addend_input)),
      activation(activation_of(node)) {
  require_f32(node);
  require_contiguous(node.input(0), channel_axis, "x");
  require_contiguous(node.output(), channel_axis, "the result");
  if (has_bias) {
    require_contiguous(node.input(bias_input), 0, "bias");
  }
  if (has_addend) {
    require_contiguous(node.input(addend_input), channel_axis, "addend");
  }
  const uint32_t spatial_rank = node.input(0).rank - first_spatial_axis;
  for (uint32_t index = 0; index < spatial_rank; ++index) {
    WindowAxis& axis = axes[axes.size() - spatial_rank + index];
    axis = axis_of(node, first_spatial_axis + index);
    axis.kernel_size = node.has_input(1) ? node.input(1).shape[first_spatial_axis + index]
                                         : node.integers("kernel")[index];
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

std::span<const Operator> window_operators() {
  // output_padding and ceil_mode decide only the result's shape.
  static constexpr auto operators = std::to_array<Operator>({
      {{"convolution", "strides dilations pads_begin pads_end groups", 1, 3}, plan_convolution},
      {{"fused_convolution", "strides dilations pads_begin pads_end groups activation slope", 1, 4},
       plan_convolution},
      {{"convolution_transposed", "strides dilations pads_begin pads_end output_padding groups", 1,
        3},
       plan_convolution},
      {{"max_pool", "kernel strides dilations pads_begin pads_end ceil_mode", 1, 1}, plan_pool},
      {{"average_pool", "kernel strides dilations pads_begin pads_end ceil_mode count_padding", 1,
        1},
       plan_pool},
  });
  return operators;
}

}  // namespace tenon::cpu
