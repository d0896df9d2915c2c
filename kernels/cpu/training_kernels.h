// The kernels of gradients, batch statistics, optimiser steps and random numbers, all on f32. Like
// kernels.h, this header must define no function.
#pragma once

#include "kernels/cpu/kernels.h"

namespace tenon::cpu {

// ---- Convolution and pooling, on images whose channels are contiguous ----

// Evenly spaced pixels of x, and as many neighbouring rows of the gradients.
struct PixelRun {
  int64_t x;
  int64_t first_row;
  int64_t count;
};

// What some pixels add to the gradient of one tap of a panel of filters: for each channel of x, a
// row of `sums` gains that channel times a row of `gradients`. Those rows are padded to whole
// vectors.
struct TapSums {
  int64_t channels;
  int64_t columns;  // up to the panel width of the window kernels
  const PixelRun* runs;
  int64_t run_count;
  const float* x;
  int64_t x_step;
  const float* gradients;
  float* sums;
  int64_t sum_stride;
};

// A tap inside the image: its offsets from that of the window, and likewise its position.
struct PoolTap {
  int64_t x;
  int64_t result;
  int32_t position;
};

// Evenly spaced windows with the same taps, of which there is at least one.
struct PoolSearch {
  int64_t pixels;
  int64_t channels;
  const PoolTap* taps;
  int64_t tap_count;
  const float* x;
  int64_t x_step;
};

struct WindowGradientKernels {
  void (*add_to_filters)(const TapSums& sums);
  // Here x has a channel for each column, and there is one row of sums.
  void (*add_to_depthwise_filters)(const TapSums& sums);
  // The first window is at `position`, and each is `position_step` further.
  void (*locate_maxima)(const PoolSearch& search, int32_t position, int32_t position_step,
                        int64_t* indices, int64_t index_step);
  void (*add_at_maxima)(const PoolSearch& search, const float* gradient, int64_t gradient_step,
                        float* result, int64_t result_step);
};

// ---- Statistics by channel ----

// Matrices with contiguous rows. The numbers that go with one are for each of its columns or for
// the whole of it, as the kernel's name says.
struct ChannelBlock {
  int64_t rows;
  int64_t columns;
  const float* x;
  int64_t x_stride;
  const float* gradient;  // may be null
  int64_t gradient_stride;
  const float* centres;
};

// With d = x - centre, and g the gradient or else d, adds g to `sums` and g * d to `products`. With
// no centres, it adds only x to `sums`.
using MomentKernel = void (*)(const ChannelBlock& block, double* sums, double* products);

// result = (x - centre) * slope + offset + gradient * gain. It may be x or the gradient.
struct ChannelMap {
  const float* slopes;
  const float* offsets;
  const float* gains;
  float* result;
  int64_t result_stride;
};

using ChannelMapKernel = void (*)(const ChannelBlock& block, const ChannelMap& map);

struct ChannelKernels {
  MomentKernel add_column_moments;
  MomentKernel add_whole_moments;
  ChannelMapKernel map_columns;
  ChannelMapKernel map_whole;
};

// ---- Optimisers, on contiguous runs. Each result may be the input that it follows from. ----

struct StepRun {
  int64_t count;
  const float* gradient;
  const float* inputs[3];  // the parameter, then its state
  float* results[3];
};

struct SgdFactors {
  float learning_rate;
  float momentum;
  float weight_decay;
  float push;  // the part of the gradient that the velocity takes
  bool nesterov;
};

struct AdamFactors {
  float retention;  // of the parameter
  float first_rate;
  float second_rate;
  float step_size;   // the learning rate over the first moment's bias correction
  float root_scale;  // 1 over the root of the second's
  float epsilon;
};

struct OptimizerKernels {
  void (*sgd)(const StepRun& run, SgdFactors factors);
  void (*adamw)(const StepRun& run, AdamFactors factors);
  // Tells whether all of x was finite.
  bool (*unscale)(const float* x, float factor, float* result, int64_t count);
};

// ---- Random numbers, from the first word of Philox's block `counter` on ----

struct RandomRun {
  uint64_t seed;
  uint64_t counter;
  int64_t count;
};

struct DropoutRun {
  const float* x;
  uint32_t threshold;  // the least that the top 24 bits of a kept element's word are
  float factor;
  float* result;  // may be x
  uint8_t* mask;
};

struct RandomKernels {
  void (*words)(RandomRun run, void* result);
  void (*fractions)(RandomRun run, void* result);
  void (*dropout)(RandomRun run, const DropoutRun& dropout);
};

// ---- Rows. The result may be the gradient. ----

struct NormGradientRow {
  int64_t count;
  const float* x;
  const float* gradient;
  const float* weight;  // may be null
  double epsilon;
  float* result;
  // The row adds to these, but rms_norm has no bias.
  float* weight_sums;
  float* bias_sums;
};

using RowGradientKernel = void (*)(const float* y, const float* gradient, float* result,
                                   int64_t count);

struct TrainingKernels {
  // Each takes x, then the gradient.
  ZipKernel relu_backward;
  ZipKernel gelu_backward;
  ZipKernel gelu_tanh_backward;
  ZipKernel silu_backward;
  RowGradientKernel softmax_backward;
  RowGradientKernel log_softmax_backward;
  void (*layer_norm_backward)(const NormGradientRow& row);
  void (*rms_norm_backward)(const NormGradientRow& row);
  const WindowGradientKernels& window;
  const ChannelKernels& channel;
  const OptimizerKernels& optimizer;
  const RandomKernels& random;
};

}  // namespace tenon::cpu
