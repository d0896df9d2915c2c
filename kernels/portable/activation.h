// The activation that ends linear and fused_convolution.
#ifndef TENON_PORTABLE_ACTIVATION_H
#define TENON_PORTABLE_ACTIVATION_H

#include "kernels/portable/arguments.h"
#include "kernels/portable/functions.h"
#include "kernels/primitives/primitives.h"

#if TN_NUMBER_IS_FLOAT

TN_FUNCTION tn_number activated(tn_i64 kind, tn_number slope, tn_number x) {
  switch (kind) {
    case ACTIVATION_GELU:
      return gelu(x);
    case ACTIVATION_GELU_TANH:
      return gelu_tanh(x);
    case ACTIVATION_SILU:
      return silu(x);
    case ACTIVATION_SIGMOID:
      return sigmoid(x);
    case ACTIVATION_TANH:
      return tanh(x);
    case ACTIVATION_LEAKY_RELU:
      return x < 0 ? x * slope : x;
    case ACTIVATION_HARD_SWISH:
      return x * tn_minimum(tn_maximum(x / 6 + TN_REAL(0.5), 0), 1);
    case ACTIVATION_RELU6:
      return tn_minimum(tn_maximum(x, 0), 6);
    default:
      return tn_maximum(x, 0);
  }
}

// Replaces the first `columns` of each row of a tile.
TN_FUNCTION void activate(Activation activation, tn_matrix tile, int rows, int columns) {
  if (activation.kind != ACTIVATION_NONE) {
    TN_FOR_2D (row, column, rows, columns) {
      const int item = row * tile.pitch + column;
      tile.values[item] = activated(activation.kind, tn_real(activation.slope), tile.values[item]);
    }
  }
}

#endif

#endif
