// A stable merge sort of keys and their places. To merge two runs, each element counts by bisection
// how many of the other run come before it, which gives its new position with no other's help.
#include "kernels/portable/keys.h"
#include "kernels/portable/lines.h"

typedef struct {
  tn_i64 keys[2][SMALL_TILE_SIZE];
  tn_i64 places[2][SMALL_TILE_SIZE];
  tn_i64 offsets[SMALL_TILE_SIZE];
} Scratch;

// The run that an element's own is merged with.
typedef struct {
  tn_i64 start;
  tn_i64 length;
  tn_i64 shift;  // from an old position to the new, if nothing of this run comes before it
  bool is_earlier;
} Sibling;

TN_FUNCTION Sibling sibling_of(tn_i64 position, tn_i64 run, tn_i64 line_length) {
  Sibling sibling;
  sibling.start = (position & -run) ^ run;  // a run's length is a power of two
  sibling.length = tn_min(run, line_length - sibling.start);
  sibling.is_earlier = sibling.start < position;
  sibling.shift = sibling.is_earlier ? -run : 0;
  return sibling;
}

TN_FUNCTION bool comes_before(tn_i64 sibling_key, tn_i64 key, Sibling sibling) {
  return sibling.is_earlier ? sibling_key <= key : sibling_key < key;
}

TN_FUNCTION void sort_tile(const tn_context* context, const SortArguments* arguments, tn_tile tile,
                           TN_LOCAL Scratch* scratch) {
  const Lines* lines = &arguments->lines;
  const int columns = (int)tile.columns;
  tn_read_integers(scratch->keys[0], context->buffers[1], lines->x.dtype,
                   tn_tile_window(&lines->tiling, &lines->x, tile));
  TN_FOR_2D (row, column, tile.rows, columns) {
    const int item = row * columns + column;
    const tn_i64 key = key_of(scratch->keys[0][item], lines->x.dtype);
    scratch->keys[0][item] = arguments->is_descending != 0 ? ~key : key;
    scratch->places[0][item] = tile.first_column + column;
  }

  int side = 0;
  for (int run = 1; run < columns; run *= 2, side = 1 - side) {
    TN_FOR_2D (row, column, tile.rows, columns) {
      const TN_LOCAL tn_i64* keys = scratch->keys[side] + row * columns;
      const Sibling sibling = sibling_of(column, run, columns);
      int before = 0;
      for (int leap = run; leap > 0; leap /= 2) {
        if (before + leap <= sibling.length &&
            comes_before(keys[sibling.start + before + leap - 1], keys[column], sibling)) {
          before += leap;
        }
      }
      const int target = row * columns + column + (int)sibling.shift + before;
      scratch->keys[1 - side][target] = keys[column];
      scratch->places[1 - side][target] = scratch->places[side][row * columns + column];
    }
  }
  const tn_window window = tn_tile_window(&lines->tiling, &lines->result, tile);
  tn_write_integers(context->buffers[0], TN_I64, scratch->keys[side], window);
  tn_write_integers(context->buffers[2], TN_I64, scratch->places[side], window);
}

// The tile is part of one run of one dense line.
TN_FUNCTION void merge_runs(const tn_context* context, const SortArguments* arguments, tn_tile tile,
                            TN_LOCAL Scratch* scratch) {
  const Lines* lines = &arguments->lines;
  const tn_window window = tn_tile_window(&lines->tiling, &lines->result, tile);
  const int count = window.columns;
  const Sibling sibling = sibling_of(tile.first_column, arguments->run, lines->tiling.shape[0]);
  const tn_i64 sibling_offset = window.offset - tile.first_column + sibling.start;
  TN_LOCAL tn_i64* keys = scratch->keys[0];
  TN_LOCAL tn_i64* probes = scratch->keys[1];
  TN_LOCAL tn_i64* places = scratch->places[0];
  TN_LOCAL tn_i64* before = scratch->places[1];
  TN_LOCAL tn_i64* offsets = scratch->offsets;

  tn_read(keys, context->buffers[1], TN_I64, window);
  tn_read(places, context->buffers[3], TN_I64, window);
  tn_fill(before, count, 0);
  for (tn_i64 leap = arguments->run; leap > 0; leap /= 2) {
    TN_FOR (item, count) {
      const tn_i64 reach = before[item] + leap;
      offsets[item] = reach <= sibling.length ? sibling_offset + reach - 1 : TN_NOWHERE;
    }
    tn_gather(probes, context->buffers[1], TN_I64, offsets, count);
    TN_FOR (item, count) {
      if (offsets[item] != TN_NOWHERE && comes_before(probes[item], keys[item], sibling)) {
        before[item] += leap;
      }
    }
  }
  TN_MAP(offsets, item, count, window.offset + item + sibling.shift + before[item]);
  tn_scatter(context->buffers[0], TN_I64, keys, offsets, count);
  tn_scatter(context->buffers[2], TN_I64, places, offsets, count);
}

TN_FUNCTION void sort(const tn_context* context, const SortArguments* arguments,
                      TN_LOCAL Scratch* scratch) {
  const tn_tile tile = tn_locate(&arguments->lines.tiling, context->block);
  if (arguments->run == 0) {
    sort_tile(context, arguments, tile, scratch);
  } else {
    merge_runs(context, arguments, tile, scratch);
  }
}

TN_KERNEL(sort, SortArguments, Scratch)
