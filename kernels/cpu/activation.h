// The activations that end a product.
#pragma once

#include "kernels/cpu/vector.h"
#include "kernels/cpu/window_kernels.h"

namespace tenon::cpu::TENON_ISA {

// Those that are cheap enough to apply to sums that are still in registers.
TENON_INLINE bool is_piecewise_linear(Activation activation) {
  return activation.kind <= Activation::Kind::leaky_relu;
}

// Applies those, and leaves the values as they are for any other.
template <int64_t Count>
TENON_INLINE void activate_piecewise(Floats (&values)[Count], Activation activation) {
  if (activation.kind == Activation::Kind::relu || activation.kind == Activation::Kind::relu6) {
    TENON_UNROLL
    for (Floats& value : values) {
      value = at_least(value, Floats{});
    }
  }
  if (activation.kind == Activation::Kind::relu6) {
    TENON_UNROLL
    for (Floats& value : values) {
      value = at_most(value, splat(6));
    }
  }
  if (activation.kind == Activation::Kind::leaky_relu) {
    TENON_UNROLL
    for (Floats& value : values) {
      value = value < 0 ? value * activation.slope : value;
    }
  }
}

void finish(const Epilogue& epilogue);

TENON_INLINE void activate_row(float* values, int64_t count, Activation activation) {
  finish({.rows = 1, .columns = count, .values = values, .activation = activation});
}

}  // namespace tenon::cpu::TENON_ISA
