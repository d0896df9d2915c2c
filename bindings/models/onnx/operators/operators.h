// The ONNX operators that compute, one family in each file. docs/onnx-operators.md lists them.
#pragma once

#include "bindings/models/onnx/lowering.h"

namespace tenon::models::onnx {

// Appends every family.
void define_operators(Lowerings& lowerings);

void define_activations(Lowerings& lowerings);
void define_attention(Lowerings& lowerings);
void define_contrib_attention(Lowerings& lowerings);
void define_contrib_quantization(Lowerings& lowerings);
void define_convolution(Lowerings& lowerings);
void define_einsum(Lowerings& lowerings);
void define_elementwise(Lowerings& lowerings);
void define_indexing(Lowerings& lowerings);
void define_losses(Lowerings& lowerings);
void define_matrices(Lowerings& lowerings);
void define_normalization(Lowerings& lowerings);
void define_padding(Lowerings& lowerings);
void define_pooling(Lowerings& lowerings);
void define_quantization(Lowerings& lowerings);
void define_random(Lowerings& lowerings);
void define_recurrent(Lowerings& lowerings);
void define_reductions(Lowerings& lowerings);
void define_resize(Lowerings& lowerings);
void define_sampling(Lowerings& lowerings);
void define_signal(Lowerings& lowerings);
void define_trigonometry(Lowerings& lowerings);

}  // namespace tenon::models::onnx
