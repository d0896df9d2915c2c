// matmul and linear. Both methods are in one program, so that going from many rows to one compiles
// nothing.
#include "kernels/portable/activation.h"
#include "kernels/portable/arguments.h"
#include "kernels/primitives/primitives.h"

// The partial sums of each dot product: a vector's worth or more, and a GPU's warp.
#define DOT_LANES 32
#define DOT_COLUMNS (DOT_ROW_SIZE / TN_NUMBER_SIZE)

// The result's tile comes first. The method lays out the rest.
typedef struct {
  tn_number values[MATMUL_SCRATCH_SIZE / TN_NUMBER_SIZE];
} Scratch;

// The spare element spreads a column over the banks of a GPU's local memory.
TN_FUNCTION tn_matrix spaced_matrix(TN_LOCAL tn_number* values, tn_i64 columns) {
  return tn_make_matrix(values, (int)columns + 1);
}

TN_FUNCTION void multiply_by_tiles(const tn_context* context, const MatmulArguments* arguments,
                                   tn_tile tile, tn_matrix c) {
  const tn_tiling* tiling = &arguments->tiling;
  const int tile_depth = (int)arguments->tile_depth;
  const tn_matrix a = spaced_matrix(c.values + tiling->tile_rows * c.pitch, tile_depth);
  const tn_matrix b = spaced_matrix(a.values + tiling->tile_rows * a.pitch, tiling->tile_columns);
  tn_window a_window = tn_tile_window(tiling, &arguments->a, tile);
  a_window.column_stride = arguments->a_depth_stride;
  a_window.pitch = a.pitch;
  tn_window b_window = tn_tile_window(tiling, &arguments->b, tile);
  b_window.row_stride = arguments->b_depth_stride;
  b_window.pitch = b.pitch;

  tn_fill(c.values, tile.rows * c.pitch, 0);
  if (tile.columns % TN_PATCH_COLUMNS != 0) {
    tn_fill(b.values, (int)tn_min(tile_depth, arguments->depth) * b.pitch, 0);
  }
  for (tn_i64 start = 0; start < arguments->depth; start += tile_depth) {
    const int depth = (int)tn_min(tile_depth, arguments->depth - start);
    a_window.columns = depth;
    b_window.rows = depth;
    tn_read(a.values, context->buffers[1], arguments->a.dtype, a_window);
    tn_read(b.values, context->buffers[2], arguments->b.dtype, b_window);
    tn_multiply_add(c, a, b, tile.rows, (int)tile.columns, depth);
    a_window.offset += depth * a_window.column_stride;
    b_window.offset += depth * b_window.row_stride;
  }
}

// Streams b in the order in which it is stored, which is all that one row's speed depends on.
TN_FUNCTION void multiply_by_dot_products(const tn_context* context,
                                          const MatmulArguments* arguments, tn_tile tile,
                                          tn_matrix c) {
  const int columns = (int)tile.columns;
  TN_LOCAL tn_number* sums = c.values + DOT_LANES;
  TN_LOCAL tn_number* a = sums + DOT_COLUMNS * DOT_LANES;
  TN_LOCAL tn_number* b = a + DOT_DEPTH;
  const tn_i64 a_offset = tn_tile_window(&arguments->tiling, &arguments->a, tile).offset;
  const tn_i64 b_offset = tn_tile_window(&arguments->tiling, &arguments->b, tile).offset;

  tn_fill(sums, columns * DOT_LANES, 0);
  for (tn_i64 start = 0; start < arguments->depth; start += DOT_DEPTH) {
    const int depth = (int)tn_min(DOT_DEPTH, arguments->depth - start);
    if (depth < DOT_DEPTH) {
      tn_fill(a, (1 + columns) * DOT_DEPTH, 0);
    }
    tn_read(a, context->buffers[1], arguments->a.dtype,
            tn_make_window(a_offset + start * arguments->a_depth_stride, 1, 0, depth,
                           arguments->a_depth_stride, DOT_DEPTH));
    tn_read(b, context->buffers[2], arguments->b.dtype,
            tn_make_window(b_offset + start * arguments->b_depth_stride, columns,
                           arguments->b.strides[0], depth, arguments->b_depth_stride, DOT_DEPTH));
    TN_FOR_2D (column, lane, columns, DOT_LANES) {
      tn_number sum = 0;
      TN_UNROLL for (int inner = 0; inner < DOT_DEPTH; inner += DOT_LANES) {
        sum = tn_add(sum, tn_multiply(a[inner + lane], b[column * DOT_DEPTH + inner + lane]));
      }
      sums[column * DOT_LANES + lane] = tn_add(sums[column * DOT_LANES + lane], sum);
    }
  }
  tn_reduce_rows(TN_SUM, sums, columns, DOT_LANES, DOT_LANES);
  TN_MAP(c.values, column, columns, sums[column * DOT_LANES]);
}

#if TN_NUMBER_IS_FLOAT

TN_FUNCTION void finish_linear(const tn_context* context, const MatmulArguments* arguments,
                               tn_tile tile, tn_matrix c) {
  const int columns = (int)tile.columns;
  if (arguments->bias.dtype != 0) {
    TN_LOCAL tn_number* bias = c.values + tile.rows * c.pitch;
    tn_window window = tn_tile_window(&arguments->tiling, &arguments->bias, tile);
    window.rows = 1;
    tn_read(bias, context->buffers[3], arguments->bias.dtype, window);
    TN_FOR_2D (row, column, tile.rows, columns) {
      c.values[row * c.pitch + column] += bias[column];
    }
  }
  if (arguments->addend.dtype != 0) {
    TN_LOCAL tn_number* addend = c.values + tile.rows * c.pitch;
    tn_read(addend, context->buffers[4], arguments->addend.dtype,
            tn_chunk_window(&arguments->tiling, &arguments->addend, tile, 0, c.pitch));
    TN_FOR_2D (row, column, tile.rows, columns) {
      c.values[row * c.pitch + column] += addend[row * c.pitch + column];
    }
  }
  activate(arguments->activation, c, tile.rows, columns);
}

#endif

TN_FUNCTION void matmul(const tn_context* context, const MatmulArguments* arguments,
                        TN_LOCAL Scratch* scratch) {
  const tn_tile tile = tn_locate(&arguments->tiling, context->block);
  const tn_matrix c = spaced_matrix(scratch->values, arguments->tiling.tile_columns);
  if (arguments->uses_dot_products != 0) {
    multiply_by_dot_products(context, arguments, tile, c);
  } else {
    multiply_by_tiles(context, arguments, tile, c);
  }
#if TN_NUMBER_IS_FLOAT
  finish_linear(context, arguments, tile, c);
#endif
  tn_write(context->buffers[0], arguments->result.dtype, c.values,
           tn_chunk_window(&arguments->tiling, &arguments->result, tile, 0, c.pitch));
}

TN_KERNEL(matmul, MatmulArguments, Scratch)
