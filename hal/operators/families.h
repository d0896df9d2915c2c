// The code behind the built-in schemas: one file for each family of operators.
#pragma once

#include <map>

#include "hal/ir/builder.h"
#include "hal/ir/inference.h"

namespace tenon::hal {

struct Definitions {
  std::map<std::string_view, ShapeRule, std::less<>> shape_rules;  // by a schema's `shape`
  std::map<std::string_view, Expansion, std::less<>> expansions;   // by operator
};

using Shapes = std::vector<Shape>;

void define_activation_gradients(Definitions& definitions);
void define_attention(Definitions& definitions);
void define_convolution(Definitions& definitions);
void define_dropout(Definitions& definitions);
void define_elementwise(Definitions& definitions);
void define_indexing(Definitions& definitions);
void define_losses(Definitions& definitions);
void define_matmul(Definitions& definitions);
void define_movement(Definitions& definitions);
void define_normalization(Definitions& definitions);
void define_optimizers(Definitions& definitions);
void define_quantized(Definitions& definitions);
void define_reductions(Definitions& definitions);
void define_training_norms(Definitions& definitions);
void define_window_gradients(Definitions& definitions);

inline Definitions define_builtin_operators() {
  Definitions definitions;
  for (const auto define :
       {define_activation_gradients, define_attention, define_convolution, define_dropout,
        define_elementwise, define_indexing, define_losses, define_matmul, define_movement,
        define_normalization, define_optimizers, define_quantized, define_reductions,
        define_training_norms, define_window_gradients}) {
    define(definitions);
  }
  return definitions;
}

// The coefficient of x^3 in the tanh approximation of gelu.
inline constexpr double gelu_cubic = 0.044715;

// What a slice node takes along its axis, with its bounds resolved and clamped.
struct SliceRange {
  Dim start;
  Dim length;
};
SliceRange slice_range(const Node& slice, const Dim& axis_length);

}  // namespace tenon::hal
