// argmax and argmin.
#include "kernels/portable/keys.h"
#include "kernels/portable/lines.h"

typedef struct {
  tn_i64 bits[TILE_SIZE];
  tn_i64 keys[TILE_SIZE];
  tn_i64 places[TILE_SIZE];
} Scratch;

// The greatest of these wins, and NaN beats every number in either direction.
TN_FUNCTION tn_i64 merit_of(tn_i64 bits, tn_i64 dtype, bool seeks_least) {
  const tn_i64 key = key_of(bits, dtype);
  const bool is_nan = tn_is_float(dtype) && key == TN_I64_MAX;
  return seeks_least && !is_nan ? ~key : key;
}

TN_FUNCTION void challenge(TN_LOCAL Scratch* scratch, int item, tn_i64 key, tn_i64 place,
                           bool prefers_last) {
  const bool wins_tie = (place > scratch->places[item]) == prefers_last;
  if (key > scratch->keys[item] || (key == scratch->keys[item] && wins_tie)) {
    scratch->keys[item] = key;
    scratch->places[item] = place;
  }
}

TN_FUNCTION void search(const tn_context* context, const SearchArguments* arguments,
                        TN_LOCAL Scratch* scratch) {
  const Lines* lines = &arguments->lines;
  const tn_tile tile = tn_locate(&lines->tiling, context->block);
  const int width = (int)lines->width;
  const bool prefers_last = arguments->prefers_last != 0;

  for (tn_i64 start = 0; start < tile.columns; start += width) {
    const tn_window window = chunk_of(lines, &lines->x, tile, start);
    tn_read_integers(scratch->bits, context->buffers[1], lines->x.dtype, window);
    TN_FOR_2D (row, column, tile.rows, window.columns) {
      const int item = row * width + column;
      const tn_i64 key = merit_of(scratch->bits[item], lines->x.dtype, arguments->seeks_least != 0);
      if (start == 0) {
        scratch->keys[item] = key;
        scratch->places[item] = column;
      } else {
        challenge(scratch, item, key, start + column, prefers_last);
      }
    }
  }
  for (int columns = width; columns > 1; columns = (columns + 1) / 2) {
    const int kept = (columns + 1) / 2;
    TN_FOR_2D (row, column, tile.rows, columns - kept) {
      const int item = row * width + column;
      challenge(scratch, item, scratch->keys[item + kept], scratch->places[item + kept],
                prefers_last);
    }
  }
  tn_write_integers(context->buffers[0], TN_I64, scratch->places, reduced_window(lines, tile));
}

TN_KERNEL(search, SearchArguments, Scratch)
