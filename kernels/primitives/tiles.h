// Index arithmetic: from a block's number to its tile, and from the tile to an operand's window.
#ifndef TENON_PRIMITIVES_TILES_H
#define TENON_PRIMITIVES_TILES_H

#include "kernels/primitives/layout.h"
#include "kernels/primitives/numbers.h"
#include "kernels/primitives/window.h"

// A block's part of a tiling. It is smaller at the far edges.
typedef struct {
  tn_i64 first_column;
  tn_i64 first_row;
  tn_i64 outer;  // its index in the other dimensions, as one number
  tn_i64 columns;
  int rows;
} tn_tile;

TN_FUNCTION tn_tile tn_locate(const tn_tiling* tiling, tn_i64 block) {
  const tn_i64 across = tn_divide_up(tiling->shape[0], tiling->tile_columns);
  const tn_i64 down = tn_divide_up(tiling->shape[1], tiling->tile_rows);
  tn_tile tile;
  tile.first_column = block % across * tiling->tile_columns;
  tile.first_row = block / across % down * tiling->tile_rows;
  tile.outer = block / across / down;
  tile.columns = tn_min(tiling->tile_columns, tiling->shape[0] - tile.first_column);
  tile.rows = (int)tn_min(tiling->tile_rows, tiling->shape[1] - tile.first_row);
  return tile;
}

// The offset of an operand's element at the tile's outer index, in row 0 and column 0 of the
// tiling.
TN_FUNCTION tn_i64 tn_outer_offset(const tn_tiling* tiling, const tn_operand* operand,
                                   tn_tile tile) {
  tn_i64 offset = operand->offset;
  tn_i64 rest = tile.outer;
  for (int dimension = 2; dimension < tiling->rank; ++dimension) {
    offset += rest % tiling->shape[dimension] * operand->strides[dimension];
    rest /= tiling->shape[dimension];
  }
  return offset;
}

TN_FUNCTION tn_window tn_make_window(tn_i64 offset, int rows, tn_i64 row_stride, int columns,
                                     tn_i64 column_stride, int pitch) {
  const tn_window window = {offset, row_stride, column_stride, rows, columns, pitch};
  return window;
}

// `count` neighbouring elements.
TN_FUNCTION tn_window tn_dense_window(tn_i64 offset, int count) {
  return tn_make_window(offset, 1, 0, count, 1, count);
}

// The same elements, with the tile's rows and columns exchanged.
TN_FUNCTION tn_window tn_transposed(tn_window window, int pitch) {
  return tn_make_window(window.offset, window.columns, window.column_stride, window.rows,
                        window.row_stride, pitch);
}

// For a tile too wide to hold at once: up to `width` of its columns from `start`, at that pitch.
TN_FUNCTION tn_window tn_chunk_window(const tn_tiling* tiling, const tn_operand* operand,
                                      tn_tile tile, tn_i64 start, int width) {
  const tn_i64 offset = tn_outer_offset(tiling, operand, tile) +
                        tile.first_row * operand->strides[1] +
                        (tile.first_column + start) * operand->strides[0];
  return tn_make_window(offset, tile.rows, operand->strides[1],
                        (int)tn_min(width, tile.columns - start), operand->strides[0], width);
}

// The whole tile, with no gaps between its rows.
TN_FUNCTION tn_window tn_tile_window(const tn_tiling* tiling, const tn_operand* operand,
                                     tn_tile tile) {
  return tn_chunk_window(tiling, operand, tile, 0, (int)tile.columns);
}

TN_FUNCTION tn_number tn_real(tn_real_argument argument) {
#ifdef TN_NUMBER_F64
  return tn_f64_from_bits(argument.f64_bits);
#else
  return (tn_number)tn_f32_from_bits((tn_u32)argument.f32_bits);
#endif
}

#endif
