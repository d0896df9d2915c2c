// The operands of convolution, pooling and batch_norm, which CNNL wants with their channels last.
#pragma once

#include "drivers/cambricon/recipe.h"

namespace tenon::cambricon {

// The plans take any order. With this one they copy nothing, so a network keeps it throughout.
extern const tn_operand_order_extension channels_last;

// Views [N, C, ...] as [N, ..., C].
Tensor with_channels_last(const Tensor& tensor);

// CNNL has two spatial dimensions or three, so these put another in front of a lone one.

// A list with an entry for each. `neutral` is that of the added one.
std::vector<int> spatial(const NodeView& node, const char* attribute, int neutral);
// The tensor is dense, with its channels last.
Operand image(Recipe& recipe, const Tensor& tensor);
Operand input_image(Recipe& recipe, size_t input, tn_dtype dtype);

}  // namespace tenon::cambricon
