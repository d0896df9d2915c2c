// quantized_linear. Weights cross the memory bus as they are stored, and are widened in scratch.
#include "kernels/portable/arguments.h"
#include "kernels/primitives/primitives.h"

// Of each column, in one step. They hold at most two weights each.
#define QUANTIZED_BYTES 16
#define QUANTIZED_DEPTH (2 * QUANTIZED_BYTES)

// The spare element of each row spreads a column over the banks of a GPU's local memory.
typedef struct {
  tn_i64 bytes[QUANTIZED_COLUMNS * (QUANTIZED_BYTES + 1)];
  tn_number c[QUANTIZED_ROWS * (QUANTIZED_COLUMNS + 1)];
  tn_number a[QUANTIZED_ROWS * (QUANTIZED_DEPTH + 1)];
  tn_number b[QUANTIZED_DEPTH * (QUANTIZED_COLUMNS + 1)];
  tn_number by_column[QUANTIZED_COLUMNS];  // a group's scales, and last the bias
} Scratch;

// Fills b with `depth` weights of each of the tile's columns, from `start` in a group.
TN_FUNCTION void widen_weights(const tn_context* context, const QuantizedArguments* arguments,
                               tn_tile tile, tn_i64 group, tn_i64 start, int depth,
                               TN_LOCAL Scratch* scratch) {
  const int columns = (int)tile.columns;
  const int shift = arguments->bits == 4 ? 1 : 0;  // from a weight's number to its byte's
  const tn_i64* strides = arguments->weight.strides;
  const tn_i64 offset =
      tile.first_column * strides[0] + group * strides[1] + (start >> shift) * strides[2];
  tn_read_integers(scratch->bytes, context->buffers[2], TN_U8,
                   tn_make_window(offset, columns, strides[0], (depth + shift) >> shift, strides[2],
                                  QUANTIZED_BYTES + 1));
  const int middle = 1 << ((int)arguments->bits - 1);
  TN_FOR_2D (k, column, depth, columns) {
    const int stored = (int)scratch->bytes[column * (QUANTIZED_BYTES + 1) + (k >> shift)];
    const int level = (stored >> (4 * (k & shift))) & (2 * middle - 1);
    const tn_number scale = scratch->by_column[column];
    scratch->b[k * (QUANTIZED_COLUMNS + 1) + column] =
        (tn_number)(level - middle) * scale + (scale - scale);
  }
}

TN_FUNCTION void quantized_linear(const tn_context* context, const QuantizedArguments* arguments,
                                  TN_LOCAL Scratch* scratch) {
  const tn_tile tile = tn_locate(&arguments->tiling, context->block);
  const int columns = (int)tile.columns;
  const tn_matrix a = tn_make_matrix(scratch->a, QUANTIZED_DEPTH + 1);
  const tn_matrix b = tn_make_matrix(scratch->b, QUANTIZED_COLUMNS + 1);
  const tn_matrix c = tn_make_matrix(scratch->c, QUANTIZED_COLUMNS + 1);
  const tn_window x = tn_tile_window(&arguments->tiling, &arguments->x, tile);
  const int step = QUANTIZED_BYTES * 8 / (int)arguments->bits;
  tn_fill(b.values, QUANTIZED_DEPTH * b.pitch, 0);
  tn_fill(c.values, tile.rows * c.pitch, 0);

  for (tn_i64 first = 0; first < arguments->depth; first += arguments->group) {
    const tn_i64 group = first / arguments->group;
    const tn_i64 length = tn_min(arguments->group, arguments->depth - first);
    const tn_i64* strides = arguments->scales.strides;
    tn_read(scratch->by_column, context->buffers[3], arguments->scales.dtype,
            tn_make_window(tile.first_column * strides[0] + group * strides[1], 1, 0, columns,
                           strides[0], columns));
    for (tn_i64 start = 0; start < length; start += step) {
      const int depth = (int)tn_min(step, length - start);
      widen_weights(context, arguments, tile, group, start, depth, scratch);
      tn_read(a.values, context->buffers[1], arguments->x.dtype,
              tn_make_window(x.offset + (first + start) * arguments->x_depth_stride, tile.rows,
                             x.row_stride, depth, arguments->x_depth_stride, a.pitch));
      TN_FOR_2D (row, k, tile.rows, depth) {
        const tn_number value = a.values[row * a.pitch + k];
        a.values[row * a.pitch + k] = value + (value - value);  // NaN for an infinity
      }
      tn_multiply_add(c, a, b, tile.rows, columns, depth);
    }
  }

  if (arguments->bias.dtype != 0) {
    const tn_i64 stride = arguments->bias.strides[0];
    tn_read(scratch->by_column, context->buffers[4], arguments->bias.dtype,
            tn_make_window(tile.first_column * stride, 1, 0, columns, stride, columns));
    TN_FOR_2D (row, column, tile.rows, columns) {
      c.values[row * c.pitch + column] += scratch->by_column[column];
    }
  }
  tn_write(context->buffers[0], arguments->result.dtype, c.values,
           tn_chunk_window(&arguments->tiling, &arguments->result, tile, 0, c.pitch));
}

TN_KERNEL(quantized_linear, QuantizedArguments, Scratch)
