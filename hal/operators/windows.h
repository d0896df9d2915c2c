// The geometry that the operators which slide a window, and their gradients, share.
#pragma once

#include "hal/operators/families.h"

namespace tenon::hal {

constexpr size_t first_spatial_axis = 2;

// Far above any model's. Kernels multiply these by the strides of x, and plans visit the padding.
constexpr int64_t longest_stride = INT32_MAX;
constexpr int64_t widest_gap = 1 << 20;  // a dilation, or the padding on one side

// Checks the attribute `kernel` against x, which is the first input.
Shape read_kernel(Inference& node);

// The shape [N, channels, ...] with a place for each window of x.
Shape windows_of(Inference& node, const Dim& channels, const Shape& kernel, bool ceil_mode);

}  // namespace tenon::hal
