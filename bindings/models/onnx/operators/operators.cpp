#include "bindings/models/onnx/operators/operators.h"

namespace tenon::models::onnx {

void define_operators(Lowerings& lowerings) {
  define_activations(lowerings);
  define_attention(lowerings);
  define_contrib_attention(lowerings);
  define_contrib_quantization(lowerings);
  define_convolution(lowerings);
  define_einsum(lowerings);
  define_elementwise(lowerings);
  define_indexing(lowerings);
  define_losses(lowerings);
  define_matrices(lowerings);
  define_normalization(lowerings);
  define_padding(lowerings);
  define_pooling(lowerings);
  define_quantization(lowerings);
  define_random(lowerings);
  define_recurrent(lowerings);
  define_reductions(lowerings);
  define_resize(lowerings);
  define_sampling(lowerings);
  define_signal(lowerings);
  define_trigonometry(lowerings);
}

}  // namespace tenon::models::onnx
