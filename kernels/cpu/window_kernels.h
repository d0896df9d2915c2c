// The kernels of convolution and pooling, on f32 images whose channels are contiguous. Like
// kernels.h, this header must define no function.
#pragma once

#include "kernels/cpu/kernels.h"

namespace tenon::cpu {

struct Activation {
  enum class Kind : uint8_t {
    none,
    relu,
    relu6,
    leaky_relu,
    hard_swish,
    sigmoid,
    silu,
    tanh,
    gelu,
    gelu_tanh
  };

  Kind kind;
  float slope;
};

// values = activation(values + addend), on a matrix with contiguous rows.
struct Epilogue {
  int64_t rows;
  int64_t columns;
  float* values;
  int64_t stride;
  const float* addend;  // may be null
  int64_t addend_stride;
  Activation activation;
};

// The offsets of one pixel of the result, of its window, and of its addend.
struct Pixel {
  int64_t result;
  int64_t x;
  int64_t addend;
};

// Neighbouring elements of a window: channels of one tap, or of several that follow in memory.
struct ChannelRun {
  int64_t offset;
  int64_t length;
};

// A matrix product whose rows are read in place from the windows of an image:
// result = activation(windows times weights + bias + addend).
struct WindowProduct {
  const Pixel* pixels;
  int64_t pixel_count;
  int64_t columns;  // up to `panel_width`
  const float* x;
  const ChannelRun* runs;
  int64_t run_count;  // may be 0
  int64_t depth;      // the sum of the runs' lengths
  // A row for each element of the runs, padded to whole vectors.
  const float* weights;
  const float* bias;    // may be null
  const float* addend;  // may be null
  bool accumulates;     // whether the result takes the addend's place
  Activation activation;
  float* result;
  // Memory that will be needed next, to fetch as it goes.
  const void* upcoming;
  int64_t upcoming_bytes;
};

// The taps that a window has inside the image along one axis. There may be none.
struct TapAxis {
  int64_t count;
  int64_t x_stride;
  int64_t weight_stride;
};

// Evenly spaced windows with the same taps, each channel on its own.
struct Sweep {
  int64_t pixels;
  int64_t channels;
  TapAxis depth;
  TapAxis height;
  TapAxis width;
  const float* x;
  int64_t x_step;
  float* result;
  int64_t result_step;
  const float* weights;  // of a depthwise convolution, padded to whole vectors
  const float* bias;     // likewise, but not padded; may be null
  float divisor;         // of an average
};

using SweepKernel = void (*)(const Sweep& sweep);

// Winograd's F(2x2, 3x3) turns a patch of 4 x 4 pixels and a filter of 3 x 3 taps into 16 terms
// each, whose 16 products give a tile of 2 x 2 pixels of the result.
constexpr int64_t patch_side = 4;
constexpr int64_t patch_size = patch_side * patch_side;
constexpr int64_t tile_side = 2;
constexpr int64_t tile_size = tile_side * tile_side;

// One row of terms, for `count` neighbouring filters: a multiple of `lanes`.
struct FilterTerms {
  int64_t row;
  int64_t count;
  const void* filters;
  int64_t tap_stride;
  float* terms;
  int64_t term_stride;
};

struct ResultTile {
  int64_t columns;
  const float* products;  // padded to whole vectors
  int64_t product_stride;
  const float* bias;            // may be null
  const float* const* addends;  // for each pixel; they may be null
  float* const* results;        // for each pixel; null outside the image
  Activation activation;
};

struct WinogradKernels {
  void (*transform_patch)(const float* const* pixels, int64_t channels, float* terms,
                          int64_t term_stride);
  PerFormat<void (*)(const FilterTerms& terms)> transform_filters;
  // Tells whether every sum was finite.
  bool (*finish_tile)(const ResultTile& tile);
};

// Part of a panel of filters, from an f32 weight whose taps are contiguous. The target has a row
// for each input of each tap, padded with zeros to whole vectors.
struct FilterCopy {
  int64_t taps;
  int64_t inputs;
  int64_t columns;
  const float* source;
  const float* source_end;  // it may read up to here
  int64_t input_stride;
  int64_t column_stride;
  float* target;
};

constexpr int64_t most_filter_panel_width = 64;

struct WindowKernels {
  int64_t lanes;
  int64_t panel_width;
  int64_t tile_pixels;  // `multiply` is fastest on a multiple of this
  void (*multiply)(const WindowProduct& product);
  void (*finish)(const Epilogue& epilogue);
  void (*copy_filters)(const FilterCopy& copy);
  SweepKernel depthwise;
  SweepKernel maximum;
  SweepKernel average;
  const WinogradKernels& winograd;
};

}  // namespace tenon::cpu
