// Running sums and products. A chunk is cut into runs that are scanned side by side, and each run
// then takes the total of all that came before it. A reversed scan arrives as a negative stride.
#include "kernels/portable/lines.h"

// The square root of a tile, which balances the two serial parts.
#define RUN_LENGTH 32

typedef struct {
  tn_number values[TILE_SIZE];
  tn_number before_run[TILE_SIZE];
  tn_number carried[TILE_SIZE];
} Scratch;

TN_FUNCTION void scan(const tn_context* context, const ScanArguments* arguments,
                      TN_LOCAL Scratch* scratch) {
  const Lines* lines = &arguments->lines;
  const tn_tile tile = tn_locate(&lines->tiling, context->block);
  const int reduction = (int)arguments->reduction;
  const int width = (int)lines->width;

  tn_fill(scratch->carried, tile.rows, tn_identity(reduction));
  for (tn_i64 start = 0; start < tile.columns; start += width) {
    const tn_window window = chunk_of(lines, &lines->x, tile, start);
    const int runs = (window.columns + RUN_LENGTH - 1) / RUN_LENGTH;
    tn_read(scratch->values, context->buffers[1], lines->x.dtype, window);

    TN_FOR_2D (row, run, tile.rows, runs) {
      TN_LOCAL tn_number* values = scratch->values + row * width + run * RUN_LENGTH;
      const int length = (int)tn_min(RUN_LENGTH, window.columns - run * RUN_LENGTH);
      tn_number total = tn_identity(reduction);
      for (int index = 0; index < length; ++index) {
        const tn_number next = tn_combine(reduction, total, values[index]);
        values[index] = arguments->is_exclusive != 0 ? total : next;
        total = next;
      }
      scratch->before_run[row * runs + run] = total;
    }
    TN_FOR (row, tile.rows) {
      TN_LOCAL tn_number* before_run = scratch->before_run + row * runs;
      tn_number total = scratch->carried[row];
      for (int run = 0; run < runs; ++run) {
        const tn_number next = tn_combine(reduction, total, before_run[run]);
        before_run[run] = total;
        total = next;
      }
      scratch->carried[row] = total;
    }
    TN_FOR_2D (row, column, tile.rows, window.columns) {
      const tn_number before = scratch->before_run[row * runs + column / RUN_LENGTH];
      const int item = row * width + column;
      scratch->values[item] = tn_combine(reduction, before, scratch->values[item]);
    }
    tn_write(context->buffers[0], lines->result.dtype, scratch->values,
             chunk_of(lines, &lines->result, tile, start));
  }
}

TN_KERNEL(scan, ScanArguments, Scratch)
