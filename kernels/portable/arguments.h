// What the runtime and the portable kernels agree on: each kernel's arguments, its buffers in
// order, and how much a tile holds. This file is both C++ and the kernels' dialect.
#ifndef TENON_PORTABLE_ARGUMENTS_H
#define TENON_PORTABLE_ARGUMENTS_H

#include "kernels/primitives/layout.h"

// Raise this with any change to this file's meaning. It keeps a runtime from launching kernels that
// a driver built ahead of time from other text.
#define TN_PORTABLE_REVISION 2

// Elements in a tile. Three tiles of the widest numbers fit in a block's scratch.
#define TILE_SIZE 1024
// For kernels that keep more tiles than that.
#define SMALL_TILE_SIZE 512

// ---- elementwise: result, then the inputs ----

enum {
  OP_COPY,
  OP_NEG,
  OP_ABS,
  OP_SIGN,
  OP_RELU,
  OP_ADD,
  OP_SUB,
  OP_MUL,
  OP_DIV,
  OP_DIV_FLOOR,
  OP_REMAINDER,
  OP_REMAINDER_FLOOR,
  OP_POW,
  OP_MAXIMUM,
  OP_MINIMUM,
  OP_EQUAL,
  OP_NOT_EQUAL,
  OP_LESS,
  OP_LESS_EQUAL,
  OP_GREATER,
  OP_GREATER_EQUAL,
  OP_SELECT,
  OP_CLAMP,
  // Floats only.
  OP_FLOOR,
  OP_CEIL,
  OP_ROUND,
  OP_SQRT,
  OP_RSQRT,
  OP_EXP,
  OP_EXPM1,
  OP_LOG,
  OP_LOG1P,
  OP_SIN,
  OP_COS,
  OP_TANH,
  OP_ERF,
  OP_IS_NAN,
  OP_SIGMOID,
  OP_SILU,
  OP_GELU,
  OP_GELU_TANH,
  OP_SWIGLU,
  // Integers only.
  OP_BITWISE_NOT,
  OP_LOGICAL_NOT,
  OP_BITWISE_AND,
  OP_BITWISE_OR,
  OP_BITWISE_XOR,
  OP_SHIFT_LEFT,
  OP_SHIFT_RIGHT
};

typedef struct {
  tn_tiling tiling;
  tn_operand result;
  tn_operand inputs[3];
  tn_i64 operation;
} ElementwiseArguments;

// ---- cast: result, x. Without x, it casts each element's column. ----

typedef struct {
  tn_tiling tiling;
  tn_operand result;
  tn_operand x;
} CastArguments;

// ---- random: result, which is dense, and state ----

typedef struct {
  tn_i64 count;
  tn_i64 dtype;
  tn_i64 state_stride;
} RandomArguments;

// ---- Kernels that run along an axis: result, x. The axis is the tiling's columns, and a block
// takes its tile in chunks of `width` columns. ----

typedef struct {
  tn_tiling tiling;
  tn_operand result;
  tn_operand x;
  tn_i64 width;
} Lines;

// Each tile gives one column of the result.
typedef struct {
  Lines lines;
  tn_i64 reduction;
  tn_i64 divisor;  // for a mean; otherwise 1
} ReduceArguments;

typedef struct {
  Lines lines;
  tn_i64 seeks_least;
  tn_i64 prefers_last;
} SearchArguments;

typedef struct {
  Lines lines;
  tn_i64 reduction;
  tn_i64 is_exclusive;
} ScanArguments;

// The buffers are the new keys, x or the old keys, the new places and the old places. All but x lie
// as `result` says. With a `run` of 0 it sorts each tile of x; otherwise it merges pairs of runs.
typedef struct {
  Lines lines;
  tn_i64 run;
  tn_i64 is_descending;
} SortArguments;

enum { NORM_SOFTMAX, NORM_LOG_SOFTMAX, NORM_LAYER, NORM_RMS };

// The weight and the bias are further buffers.
typedef struct {
  Lines lines;
  tn_operand weight;
  tn_operand bias;
  tn_real_argument epsilon;
  tn_i64 kind;
} NormalizeArguments;

// ---- gather and scatter: data, indices, values. The tiling covers the values, which gather writes
// and scatter reads. For scatter, its columns are the axis. ----

// Updates that a scatter compares with each other to find repeated indices.
#define SCATTER_WIDTH 16

typedef struct {
  tn_tiling tiling;
  tn_operand data;  // without its stride along the axis
  tn_operand indices;
  tn_operand values;
  tn_i64 axis_size;
  tn_i64 axis_stride;
  tn_i64 allows_negative;
  tn_i64 adds;
} IndexingArguments;

// ---- What ends a matmul or a convolution ----

enum {
  ACTIVATION_NONE,
  ACTIVATION_RELU,
  ACTIVATION_GELU,
  ACTIVATION_GELU_TANH,
  ACTIVATION_SILU,
  ACTIVATION_SIGMOID,
  ACTIVATION_TANH,
  ACTIVATION_LEAKY_RELU,
  ACTIVATION_HARD_SWISH,
  ACTIVATION_RELU6
};

typedef struct {
  tn_i64 kind;
  tn_real_argument slope;
} Activation;

// ---- matmul: result, a, b, bias, addend. The tiling covers the result. ----

// The tiles of a, b and the result share this much, and each row of them has one spare element.
#define MATMUL_SCRATCH_SIZE 28672
// For dot products: the depth of a tile, and the bytes that a row of the result's tile may have.
#define DOT_DEPTH 256
#define DOT_ROW_SIZE 64

typedef struct {
  tn_tiling tiling;
  tn_operand result;
  tn_operand a;
  tn_operand b;
  tn_operand bias;
  tn_operand addend;
  tn_i64 depth;
  tn_i64 a_depth_stride;
  tn_i64 b_depth_stride;
  tn_i64 tile_depth;
  tn_i64 uses_dot_products;  // for a tile of one row, when b's columns are dense
  Activation activation;
} MatmulArguments;

// ---- quantized: result, x, weight, scales, bias ----

#define QUANTIZED_ROWS 32
#define QUANTIZED_COLUMNS 64

typedef struct {
  tn_tiling tiling;  // of the result
  tn_operand result;
  tn_operand x;       // with a stride of 0 along the columns
  tn_operand weight;  // these three have their own strides, outermost first
  tn_operand scales;
  tn_operand bias;
  tn_i64 depth;
  tn_i64 x_depth_stride;
  tn_i64 group;  // how many weights share a scale
  tn_i64 bits;
} QuantizedArguments;

// ---- convolution and pool: result, x, weight, bias, addend ----

// A tile of convolution: pixels, and the bytes of one pixel's output channels.
#define CONVOLUTION_PIXELS 64
#define CONVOLUTION_COLUMN_SIZE 192
// The results in a block of pool.
#define WINDOW_RESULTS 256

// There are always three spatial dimensions; missing ones have size 1.
typedef struct {
  tn_i64 input_size;
  tn_i64 output_size;
  tn_i64 kernel_size;
  tn_i64 step;
  tn_i64 dilation;
  tn_i64 pad_begin;
  tn_i64 pad_end;
  tn_i64 x_stride;
  tn_i64 weight_stride;
  tn_i64 result_stride;
  tn_i64 addend_stride;
} SpatialDimension;

enum { WINDOW_CONVOLUTION, WINDOW_MAXIMUM, WINDOW_AVERAGE, WINDOW_PADDED_AVERAGE };

// A pool has a group for each channel.
typedef struct {
  SpatialDimension dimensions[3];
  tn_i64 kind;
  tn_i64 dtype;
  tn_i64 is_transposed;
  tn_i64 has_bias;
  tn_i64 has_addend;
  tn_i64 batch;
  tn_i64 groups;
  tn_i64 group_inputs;
  tn_i64 group_outputs;
  tn_i64 x_batch_stride;
  tn_i64 x_channel_stride;
  tn_i64 result_batch_stride;
  tn_i64 result_channel_stride;
  tn_i64 weight_group_stride;
  tn_i64 weight_input_stride;
  tn_i64 weight_output_stride;
  tn_i64 bias_stride;
  tn_i64 addend_batch_stride;
  tn_i64 addend_channel_stride;
  Activation activation;
} SlidingArguments;

// ---- rotary: result, x, cos, sin. The tiling covers the first feature of each pair. ----

typedef struct {
  tn_tiling tiling;
  tn_operand result;
  tn_operand x;
  tn_operand cosine;
  tn_operand sine;
  tn_i64 result_pair_stride;
  tn_i64 x_pair_stride;
} RotaryArguments;

// ---- attention: result, query, key, value, lengths, mask, bias. The tiling covers the result:
// features, queries, then heads and sequences. Dimension 1 of key and value is the keys, as is
// dimension 0 of mask and bias. ----

// A tile: the bytes of one feature's queries, and the features.
#define ATTENTION_COLUMN_SIZE 64
#define ATTENTION_FEATURES 128

enum { CAUSAL_NONE, CAUSAL_TOP_LEFT, CAUSAL_BOTTOM_RIGHT };

typedef struct {
  tn_tiling tiling;
  tn_operand result;
  tn_operand query;
  tn_operand key;
  tn_operand value;
  tn_operand lengths;
  tn_operand mask;
  tn_operand bias;
  tn_real_argument scale;
  tn_i64 key_count;
  tn_i64 key_features;
  tn_i64 causal;
  tn_i64 hidden_row_is_nan;
} AttentionArguments;

#endif
