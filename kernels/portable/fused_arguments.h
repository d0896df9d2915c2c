// What the runtime and the kernels of fused groups agree on, beyond arguments.h, whose revision
// covers this file too. It is both C++ and the kernels' dialect.
#ifndef TENON_PORTABLE_FUSED_ARGUMENTS_H
#define TENON_PORTABLE_FUSED_ARGUMENTS_H

#include "kernels/portable/arguments.h"

// The operations of a tile program, besides the elementwise ones. planning/tile_program.h describes
// them.
enum {
  TILE_LOAD = 64,
  TILE_STORE,
  TILE_LITERAL,
  TILE_SPREAD,
  TILE_SUM,
  TILE_MEAN,
  TILE_MAXIMUM,
  TILE_MINIMUM,
  // These reach a portable kernel spelt out in the others.
  TILE_SOFTMAX,
  TILE_LOG_SOFTMAX,
  TILE_LAYER_NORM,
  TILE_RMS_NORM
};

#define IS_TILE_REDUCTION(operation) ((operation) >= TILE_SUM && (operation) <= TILE_MINIMUM)

// The numbers in a block's scratch, and the words that the other arguments leave.
#define FUSED_SCRATCH_SIZE 8192
#define FUSED_WORDS 79

// The bytes of an instruction's word, from the lowest. The target and the three sources are slots
// of scratch. A literal has the bits of its f32 in the last four.
enum {
  FIELD_OPERATION,
  FIELD_FLAGS,
  FIELD_LAST_PASS,
  FIELD_TARGET,
  FIELD_SOURCES,
  FIELD_BUFFER = FIELD_SOURCES + 3
};

// With none of the last three, an instruction's dtype is f32.
enum { FLAG_PER_ROW = 1, FLAG_F16 = 2, FLAG_BF16 = 4, FLAG_BOOL = 8 };

// The buffers are the outputs and then the inputs. A block takes its tile in chunks of `width`
// columns.
typedef struct {
  tn_tiling tiling;
  tn_i64 width;
  tn_i64 pass_count;
  tn_i64 tile_size;     // the numbers in a slot for a chunk
  tn_i64 row_capacity;  // the numbers in a slot for per-row values
  tn_i64 instruction_count;
  // The instructions, and then each buffer's strides by the dimensions of the tiling.
  tn_i64 words[FUSED_WORDS];
} FusedArguments;

#endif
