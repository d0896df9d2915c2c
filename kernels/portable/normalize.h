// softmax, log_softmax, layer_norm and rms_norm. Each measures its rows in a few passes and then
// writes them. A row that fits in one chunk is read only once.
#include "kernels/portable/lines.h"

typedef struct {
  tn_number values[SMALL_TILE_SIZE];
  tn_number terms[SMALL_TILE_SIZE];
  tn_number totals[SMALL_TILE_SIZE];
  // For each row. A result is made from (x - centre) - residue, and from the spread.
  tn_number centre[SMALL_TILE_SIZE];
  tn_number residue[SMALL_TILE_SIZE];
  tn_number spread[SMALL_TILE_SIZE];
} Scratch;

enum { GREATEST, MEAN, MEAN_SQUARE, SUM_OF_EXPONENTIALS };

// Fills `terms` with a chunk's distances from their rows' centres.
TN_FUNCTION tn_window read_distances(const tn_context* context, const Lines* lines, tn_tile tile,
                                     tn_i64 start, TN_LOCAL Scratch* scratch) {
  const tn_window window = chunk_of(lines, &lines->x, tile, start);
  if (tile.columns > lines->width) {
    tn_read(scratch->values, context->buffers[1], lines->x.dtype, window);
  }
  TN_FOR_2D (row, column, window.rows, window.columns) {
    const int item = row * window.pitch + column;
    scratch->terms[item] = (scratch->values[item] - scratch->centre[row]) - scratch->residue[row];
  }
  return window;
}

#define UPDATE_TERMS(window, expression)                 \
  TN_FOR_2D (row, column, window.rows, window.columns) { \
    const int item = row * window.pitch + column;        \
    const tn_number term = scratch->terms[item];         \
    scratch->terms[item] = expression;                   \
  }

TN_ROUTINE void measure(const tn_context* context, const Lines* lines, tn_tile tile, int statistic,
                        TN_LOCAL Scratch* scratch, TN_LOCAL tn_number* out_rows) {
  const int width = (int)lines->width;
  const int reduction = statistic == GREATEST ? TN_MAXIMUM : TN_SUM;
  tn_fill(scratch->totals, tile.rows * width, tn_identity(reduction));
  for (tn_i64 start = 0; start < tile.columns; start += width) {
    const tn_window window = read_distances(context, lines, tile, start, scratch);
    if (statistic == MEAN_SQUARE) {
      UPDATE_TERMS(window, term * term);
    } else if (statistic == SUM_OF_EXPONENTIALS) {
      UPDATE_TERMS(window, exp(term));
    }
    tn_accumulate(reduction, scratch->totals, scratch->terms, tile.rows, window.columns, width);
  }
  tn_reduce_rows(reduction, scratch->totals, tile.rows, width, width);
  const tn_i64 divisor = statistic == MEAN || statistic == MEAN_SQUARE ? tile.columns : 1;
  TN_MAP(out_rows, row, tile.rows, scratch->totals[row * width] / (tn_number)divisor);
}

// Leaves in `spread` the factor for each row, or for log_softmax what to subtract.
TN_FUNCTION void measure_rows(const tn_context* context, const NormalizeArguments* arguments,
                              tn_tile tile, TN_LOCAL Scratch* scratch) {
  const Lines* lines = &arguments->lines;
  const tn_i64 kind = arguments->kind;
  TN_LOCAL tn_number* spread = scratch->spread;
  tn_fill(scratch->centre, tile.rows, 0);
  tn_fill(scratch->residue, tile.rows, 0);
  if (kind == NORM_SOFTMAX || kind == NORM_LOG_SOFTMAX) {
    measure(context, lines, tile, GREATEST, scratch, scratch->centre);
    measure(context, lines, tile, SUM_OF_EXPONENTIALS, scratch, spread);
    TN_MAP(spread, row, tile.rows, kind == NORM_SOFTMAX ? 1 / spread[row] : log(spread[row]));
    return;
  }
  if (kind == NORM_LAYER) {
    // The second mean recovers what rounding took from a large first one.
    measure(context, lines, tile, MEAN, scratch, scratch->centre);
    measure(context, lines, tile, MEAN, scratch, scratch->residue);
  }
  measure(context, lines, tile, MEAN_SQUARE, scratch, spread);
  TN_MAP(spread, row, tile.rows, 1 / sqrt(spread[row] + tn_real(arguments->epsilon)));
}

TN_FUNCTION void normalize_rows(const tn_context* context, const NormalizeArguments* arguments,
                                TN_LOCAL Scratch* scratch) {
  const Lines* lines = &arguments->lines;
  const tn_tile tile = tn_locate(&lines->tiling, context->block);
  if (tile.columns <= lines->width) {
    tn_read(scratch->values, context->buffers[1], lines->x.dtype,
            chunk_of(lines, &lines->x, tile, 0));
  }
  measure_rows(context, arguments, tile, scratch);

  for (tn_i64 start = 0; start < tile.columns; start += lines->width) {
    const tn_window window = read_distances(context, lines, tile, start, scratch);
    if (arguments->kind == NORM_SOFTMAX) {
      UPDATE_TERMS(window, exp(term) * scratch->spread[row]);
    } else if (arguments->kind == NORM_LOG_SOFTMAX) {
      UPDATE_TERMS(window, term - scratch->spread[row]);
    } else {
      UPDATE_TERMS(window, term * scratch->spread[row]);
    }
    if (arguments->weight.dtype != 0) {
      tn_read(scratch->totals, context->buffers[2], arguments->weight.dtype,
              chunk_of(lines, &arguments->weight, tile, start));
      UPDATE_TERMS(window, term * scratch->totals[item]);
    }
    if (arguments->bias.dtype != 0) {
      tn_read(scratch->totals, context->buffers[3], arguments->bias.dtype,
              chunk_of(lines, &arguments->bias, tile, start));
      UPDATE_TERMS(window, term + scratch->totals[item]);
    }
    tn_write(context->buffers[0], lines->result.dtype, scratch->terms,
             chunk_of(lines, &lines->result, tile, start));
  }
}

TN_KERNEL(normalize_rows, NormalizeArguments, Scratch)
