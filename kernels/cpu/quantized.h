// Products with weights of 4 or 8 bits, by integer dot products. The rules of kernels.h apply.
#pragma once

#include <cstdint>

namespace tenon::cpu {

// Weights that share a scale, and elements of x that are rounded together.
constexpr int64_t quantized_group = 32;

// c [rows, columns] = x times the weights, plus `bias` if there is one.
//
// Weights and scales lie in panels of the matrix kernels' width. For each group, a panel has a row
// of f16 scales and some rows of 32-bit words. A word holds consecutive weights of one column: the
// first half in the low parts of its two 16-bit halves or four bytes, and the rest in the high.
struct QuantizedProduct {
  int64_t rows;
  int64_t columns;
  int64_t groups;
  const void* x;  // rounded groups [rows, groups]
  const uint32_t* weights;
  const uint16_t* scales;
  const float* bias;
  float* c;
  int64_t c_stride;
  bool spreads_reads;  // whether a single row reads several panels at once
};

struct QuantizedFormat {
  int64_t group_size;  // of a rounded group of x, in bytes
  // Rounds one row. A last group that is not full is filled with zeros.
  void (*round)(const float* x, int64_t count, void* groups);
  void (*multiply)(const QuantizedProduct& product);
};

struct QuantizedKernels {
  int64_t tile_rows;  // `multiply` is fastest on a multiple of this
  QuantizedFormat four_bits;
  QuantizedFormat eight_bits;
};

}  // namespace tenon::cpu
