// scatter and scatter_elements. Two updates can meet only if they differ along the axis alone, so a
// block owns whole lines of updates and applies them in order, with no atomics.
#include "kernels/portable/indices.h"

typedef struct {
  tn_i64 offsets[SMALL_TILE_SIZE];
  tn_i64 targets[SMALL_TILE_SIZE];
  tn_number updates[SMALL_TILE_SIZE];
  tn_number results[SMALL_TILE_SIZE];
} Scratch;

TN_FUNCTION void scatter_chunk(const tn_context* context, const IndexingArguments* arguments,
                               tn_tile chunk, TN_LOCAL Scratch* scratch) {
  const tn_i64 dtype = arguments->data.dtype;
  const int columns = (int)chunk.columns;
  const int count = chunk.rows * columns;
  read_offsets(context, arguments, chunk, scratch->offsets);
  tn_read(scratch->updates, context->buffers[2], dtype,
          tn_tile_window(&arguments->tiling, &arguments->values, chunk));

  // Of the updates to one element, only the last is stored.
  TN_FOR_2D (row, column, chunk.rows, columns) {
    const TN_LOCAL tn_i64* offsets = scratch->offsets + row * columns;
    bool is_last = true;
    for (int later = column + 1; later < columns; ++later) {
      is_last = is_last && offsets[later] != offsets[column];
    }
    scratch->targets[row * columns + column] = is_last ? offsets[column] : TN_NOWHERE;
  }
  if (arguments->adds == 0) {
    tn_scatter(context->buffers[0], dtype, scratch->updates, scratch->targets, count);
    return;
  }

  tn_gather(scratch->results, context->buffers[0], dtype, scratch->targets, count);
  TN_FOR_2D (row, column, chunk.rows, columns) {
    const int item = row * columns + column;
    tn_number sum = scratch->results[item];
    for (int earlier = row * columns; earlier <= item; ++earlier) {
      if (scratch->offsets[earlier] == scratch->targets[item]) {
        sum = tn_round_to(tn_add(sum, scratch->updates[earlier]), dtype);
      }
    }
    scratch->results[item] = sum;
  }
  tn_scatter(context->buffers[0], dtype, scratch->results, scratch->targets, count);
}

TN_FUNCTION void scatter(const tn_context* context, const IndexingArguments* arguments,
                         TN_LOCAL Scratch* scratch) {
  const tn_tile tile = tn_locate(&arguments->tiling, context->block);
  tn_tile chunk = tile;
  for (; chunk.first_column < tile.columns; chunk.first_column += SCATTER_WIDTH) {
    chunk.columns = tn_min(SCATTER_WIDTH, tile.columns - chunk.first_column);
    scatter_chunk(context, arguments, chunk, scratch);
  }
}

TN_KERNEL(scatter, IndexingArguments, Scratch)
