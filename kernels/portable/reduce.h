// Reduces one axis, or one segment of it. The runtime chains launches for the rest.
#include "kernels/portable/lines.h"

typedef struct {
  tn_number values[TILE_SIZE];
  tn_number totals[TILE_SIZE];
} Scratch;

TN_FUNCTION void reduce(const tn_context* context, const ReduceArguments* arguments,
                        TN_LOCAL Scratch* scratch) {
  const Lines* lines = &arguments->lines;
  const tn_tile tile = tn_locate(&lines->tiling, context->block);
  const int reduction = (int)arguments->reduction;
  const int width = (int)lines->width;

  tn_fill(scratch->totals, tile.rows * width, tn_identity(reduction));
  for (tn_i64 start = 0; start < tile.columns; start += width) {
    const tn_window window = chunk_of(lines, &lines->x, tile, start);
    tn_read(scratch->values, context->buffers[1], lines->x.dtype, window);
    tn_accumulate(reduction, scratch->totals, scratch->values, tile.rows, window.columns, width);
  }
  tn_reduce_rows(reduction, scratch->totals, tile.rows, width, width);
  if (arguments->divisor != 1) {
    TN_FOR (row, tile.rows) {
      scratch->totals[row * width] /= (tn_number)arguments->divisor;
    }
  }
  tn_write(context->buffers[0], lines->result.dtype, scratch->totals, reduced_window(lines, tile));
}

TN_KERNEL(reduce, ReduceArguments, Scratch)
