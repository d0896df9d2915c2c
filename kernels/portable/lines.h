// Windows for the kernels that run along an axis.
#ifndef TENON_PORTABLE_LINES_H
#define TENON_PORTABLE_LINES_H

#include "kernels/portable/arguments.h"
#include "kernels/primitives/primitives.h"

TN_FUNCTION tn_window chunk_of(const Lines* lines, const tn_operand* operand, tn_tile tile,
                               tn_i64 start) {
  return tn_chunk_window(&lines->tiling, operand, tile, start, (int)lines->width);
}

// The tile's one column of a reduced result.
TN_FUNCTION tn_window reduced_window(const Lines* lines, tn_tile tile) {
  tile.first_column /= lines->tiling.tile_columns;
  tile.columns = 1;
  return chunk_of(lines, &lines->result, tile, 0);
}

#endif
