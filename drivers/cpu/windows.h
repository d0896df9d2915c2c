// What the plans of convolution and pooling share. All take images with contiguous channels.
#pragma once

#include <array>
#include <vector>

#include "drivers/cpu/epilogue.h"
#include "drivers/cpu/filters.h"

namespace tenon::cpu {

// The batch, or a spatial axis.
struct WindowAxis {
  int64_t input_size = 1;
  int64_t output_size = 1;
  int64_t kernel_size = 1;
  int64_t step = 1;
  int64_t dilation = 1;
  int64_t pad_begin = 0;
  int64_t pad_end = 0;
  int64_t x_stride = 0;
  int64_t result_stride = 0;
  int64_t addend_stride = 0;
};

// A node that slides a window. It always has a depth, a height and a width, of size 1 if need be.
struct Windows {
  // Declines a node whose images are not f32 with contiguous channels.
  explicit Windows(const NodeView& node);
  // For a node that has no bias or addend. `windowed` has an element for each window.
  Windows(const NodeView& node, const tn_tensor_type& windowed, std::span<const int64_t> kernel);

  // These two give null for an input that is left out.
  const float* bias(const Operands& operands, int64_t channel) const {
    return has_bias ? operands.input<float>(bias_input) + channel : nullptr;
  }
  const float* addend(const Operands& operands, int64_t offset) const {
    return has_addend ? operands.input<float>(addend_input) + offset : nullptr;
  }

  WindowAxis batch;
  std::array<WindowAxis, 3> axes;
  int64_t channels;  // of x
  bool has_bias = false;
  bool has_addend = false;
  Activation activation{};
};

// Whether it is a convolution, a pool or a gradient of one, in a dtype that these plans serve.
bool is_window_operator(const NodeView& node);
// For such a node. Operands count through the inputs and then the outputs.
bool is_image(const NodeView& node, uint32_t operand);

// Any convolution, or its transpose.
PlanPointer plan_direct(const Windows& windows, const Filters& filters, const Kernels& kernels);
PlanPointer plan_depthwise(const Windows& windows, const Filters& filters, const Kernels& kernels);

bool suits_winograd(const Windows& windows, const Filters& filters);
PlanPointer plan_winograd(const Windows& windows, const Filters& filters, const Kernels& kernels);

bool suits_tapwise(const Windows& windows, const Filters& filters);
PlanPointer plan_tapwise(const Windows& windows, const Filters& filters, const Kernels& kernels);

PlanPointer plan_pool(const NodeView& node, const Kernels& kernels);
PlanPointer plan_max_pool_indices(const NodeView& node, const Kernels& kernels);
PlanPointer plan_max_pool_backward(const NodeView& node, const Kernels& kernels);
PlanPointer plan_weight_gradient(const NodeView& node, const Kernels& kernels);

}  // namespace tenon::cpu
