// The vector kernels of one instruction set, as tables of functions. A kernel works on one thread,
// on a piece that its caller chose; it touches nothing past an operand's end and needs no alignment
// beyond the element's. Sizes are positive, and strides count elements.
//
// This header is compiled with every instruction set's flags, so it must define no function: the
// linker would keep one build of it for all.
#pragma once

#include <cstdint>

namespace tenon::cpu {

// A function for each way in which numbers that are computed as f32 may be stored.
template <typename Function>
struct PerFormat {
  Function f32;
  Function f16;
  Function bf16;
};

// c [rows, columns] = a [rows, depth] times b [depth, columns], plus `addend` if there is one.
struct Product {
  int64_t rows;
  int64_t columns;
  int64_t depth;
  const float* a;
  int64_t a_row_stride;
  int64_t a_depth_stride;
  const void* b;
  int64_t b_stride;  // along the dimension that is not contiguous, or from panel to panel
  float* c;
  int64_t c_stride;
  const float* addend;  // null, a bias with a stride of 0, or c itself
  int64_t addend_stride;
  // Memory that will be needed next, for a compute-bound kernel to fetch as it goes: a piece for
  // each panel of b.
  const void* upcoming;
  int64_t upcoming_bytes;
  int64_t upcoming_stride;  // in bytes
  bool spreads_reads;       // whether `stream_panels` reads several places of b at once
};

using ProductKernel = void (*)(const Product& product);

constexpr int64_t most_panel_width = 32;
// The depth at which `stream_rows` is fastest, if b is wide.
constexpr int64_t streamed_rows = 16;

// A panel is a matrix of `panel_width` columns, dense and row-major, padded with zeros.
struct MatrixKernels {
  int64_t panel_width;
  int64_t tile_rows;  // the most that share one read of a panel
  int64_t tile_panels;
  // Compute-bound: b is f32 panels, at best and at most `tile_panels`.
  ProductKernel panel;
  // Bandwidth-bound, for few rows. b is, in turn: panels one after another; contiguous along the
  // depth; contiguous along the columns. The second needs an `a_depth_stride` of 1.
  PerFormat<ProductKernel> stream_panels;
  PerFormat<ProductKernel> stream_columns;
  PerFormat<ProductKernel> stream_rows;
};

// A copy of a matrix with any strides to one with contiguous rows.
struct BlockCopy {
  int64_t rows;
  int64_t columns;
  const void* source;
  int64_t source_row_stride;
  int64_t source_column_stride;
  void* target;
  int64_t target_row_stride;
};

using BlockKernel = void (*)(const BlockCopy& block);
using MapKernel = void (*)(const void* x, void* result, int64_t count);

struct ConversionKernels {
  PerFormat<BlockKernel> block_to_f32;  // from f32, it keeps every bit
  BlockKernel block_of_16_bits;
  BlockKernel block_of_bools_to_f32;
  PerFormat<MapKernel> to_f32;
  PerFormat<MapKernel> from_f32;
  MapKernel i32_to_f32;
  MapKernel i64_to_f32;
};

// A step is 1, or 0 to repeat one value.
using ZipKernel = void (*)(const float* a, int64_t a_step, const float* b, int64_t b_step,
                           float* result, int64_t count);

// All on f32. The result may be an input.
struct ElementwiseKernels {
  MapKernel relu;
  MapKernel sigmoid;
  MapKernel silu;
  MapKernel gelu;
  MapKernel gelu_tanh;
  MapKernel tanh;
  MapKernel exp;
  MapKernel sin;
  MapKernel cos;
  ZipKernel add;
  ZipKernel sub;
  ZipKernel mul;
  ZipKernel swiglu;
  // For attention's scores: a, but minus infinity wherever b is 0.
  ZipKernel hide;
};

// `weight` and `bias` may be null.
using NormKernel = void (*)(const float* x, const float* weight, const float* bias, double epsilon,
                            float* result, int64_t count);
using RotaryKernel = void (*)(const float* x, const float* cos, const float* sin, float* result,
                              int64_t pairs);

// What a softmax keeps of the scores that it has seen.
struct SoftmaxTotals {
  float maximum;
  float sum;  // of exp(score - maximum); 0 if every score is minus infinity
};

// A softmax in progress down each column of a panel, with the sum of values that it weights.
struct PanelSoftmax {
  float* maxima;  // one row
  float* sums;    // one row
  float* weighted;
  int64_t weighted_rows;
};

// On one contiguous row of f32, unless a panel is named. The result may be the input.
struct RowKernels {
  NormKernel layer_norm;
  NormKernel rms_norm;
  MapKernel softmax;
  MapKernel log_softmax;
  RotaryKernel rotate_halves;
  RotaryKernel rotate_adjacent;
  // Replaces each score with exp(score - maximum).
  SoftmaxTotals (*weigh_scores)(float* scores, int64_t count);
  // The same for more rows of a panel, rescaling the state to the new maxima.
  void (*weigh_panel)(float* scores, int64_t rows, const PanelSoftmax& state);
};

struct QuantizedKernels;
struct TileKernels;
struct TrainingKernels;
struct WindowKernels;

struct Kernels {
  const char* isa;
  const MatrixKernels& matrix;
  const ConversionKernels& conversion;
  const ElementwiseKernels& elementwise;
  const RowKernels& row;
  const TileKernels& tile;
  const WindowKernels& window;
  const TrainingKernels& training;
  const QuantizedKernels& quantized;
};

}  // namespace tenon::cpu
