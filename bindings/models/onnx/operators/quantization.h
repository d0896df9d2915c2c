// What the standard and the contrib operators for quantised tensors share.
#pragma once

#include "bindings/models/onnx/operators/formulas.h"

namespace tenon::models::onnx {

// A scale or a zero point, shaped to broadcast to x. A vector runs along the axis.
Tensor spread(const Tensor& parameter, const Tensor& x, int64_t axis);

// Rounds to even and saturates. The zero point may be left out.
Tensor quantized(const Tensor& steps, const Tensor& zero_point, tn_dtype dtype);

// An input less its zero point, which may be left out.
Tensor centred(const Node& node, size_t index, size_t zero_point, int64_t axis, tn_dtype dtype);

struct Quantized {
  Tensor values;
  Tensor scale;
  Tensor zero_point;
};

// To u8, over the range of x and 0.
Quantized quantize_dynamically(const Tensor& x);

}  // namespace tenon::models::onnx
