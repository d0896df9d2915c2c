// Attention with a running softmax. A block takes a few queries of one head through the keys a span
// at a time, so the scores never reach device memory. Keys that are not in use are never read.
#include "kernels/portable/arguments.h"
#include "kernels/primitives/primitives.h"

#define QUERIES (ATTENTION_COLUMN_SIZE / TN_NUMBER_SIZE)
#define KEYS 32
// The features of a query, key or value that are held at once.
#define FEATURES (256 / TN_NUMBER_SIZE)
// A score is built from sums this short, since the exponential magnifies its rounding error.
#define SUMMED_FEATURES 16

typedef struct {
  tn_i64 length;
  tn_number results[QUERIES * ATTENTION_FEATURES];
  tn_number queries[QUERIES * (FEATURES + 1)];
  tn_number keys_or_values[FEATURES * (KEYS + 1)];
  tn_number scores[QUERIES * KEYS];
  tn_number mask_or_bias[QUERIES * KEYS];
  // For each query: its greatest score so far, the sum of its weights relative to that, and the
  // factor by which the latest span shrank the earlier weights.
  tn_number greatest[QUERIES];
  tn_number total[QUERIES];
  tn_number decay[QUERIES];
} Scratch;

typedef struct {
  tn_i64 first;
  int count;
} Span;

// An operand's window for this block's head, by its own dimensions 1 and 0.
TN_FUNCTION tn_window window_of(const AttentionArguments* arguments, const tn_operand* operand,
                                tn_tile tile, Span rows, Span columns, int pitch) {
  const tn_i64 offset = tn_outer_offset(&arguments->tiling, operand, tile) +
                        rows.first * operand->strides[1] + columns.first * operand->strides[0];
  return tn_make_window(offset, rows.count, operand->strides[1], columns.count, operand->strides[0],
                        pitch);
}

TN_FUNCTION Span span_of(tn_i64 first, tn_i64 end, int most) {
  const Span span = {first, (int)tn_min(most, end - first)};
  return span;
}

TN_FUNCTION tn_i64 read_length(const tn_context* context, const AttentionArguments* arguments,
                               tn_tile tile, TN_LOCAL Scratch* scratch) {
  if (arguments->lengths.dtype == 0) {
    return arguments->key_count;
  }
  const tn_i64 offset = tn_outer_offset(&arguments->tiling, &arguments->lengths, tile);
  tn_read_integers(&scratch->length, context->buffers[4], arguments->lengths.dtype,
                   tn_dense_window(offset, 1));
  const tn_i64 length = tn_uniform(&scratch->length);
  if (length < 0 || length > arguments->key_count) {
    tn_report_fault(context);
    return 0;
  }
  return length;
}

TN_FUNCTION void multiply_keys(const tn_context* context, const AttentionArguments* arguments,
                               tn_tile tile, Span keys, TN_LOCAL Scratch* scratch) {
  const Span queries = {tile.first_row, tile.rows};
  tn_fill(scratch->scores, tile.rows * KEYS, 0);
  for (tn_i64 start = 0; start < arguments->key_features; start += FEATURES) {
    const Span features = span_of(start, arguments->key_features, FEATURES);
    if (keys.first == 0 || arguments->key_features > FEATURES) {
      tn_read(scratch->queries, context->buffers[1], arguments->query.dtype,
              window_of(arguments, &arguments->query, tile, queries, features, FEATURES + 1));
    }
    tn_read(
        scratch->keys_or_values, context->buffers[2], arguments->key.dtype,
        tn_transposed(window_of(arguments, &arguments->key, tile, keys, features, 0), KEYS + 1));
    for (int done = 0; done < features.count; done += SUMMED_FEATURES) {
      tn_multiply_add(tn_make_matrix(scratch->scores, KEYS),
                      tn_make_matrix(scratch->queries + done, FEATURES + 1),
                      tn_make_matrix(scratch->keys_or_values + done * (KEYS + 1), KEYS + 1),
                      tile.rows, keys.count, (int)tn_min(SUMMED_FEATURES, features.count - done));
    }
  }
}

// Scales the scores, and makes those of hidden keys minus infinity. The tile's first query sees
// keys up to `horizon`.
TN_FUNCTION void adjust_scores(const tn_context* context, const AttentionArguments* arguments,
                               tn_tile tile, Span keys, tn_i64 horizon, TN_LOCAL Scratch* scratch) {
  const Span queries = {tile.first_row, tile.rows};
  const bool has_bias = arguments->bias.dtype != 0;
  if (has_bias) {
    tn_read(scratch->mask_or_bias, context->buffers[6], arguments->bias.dtype,
            window_of(arguments, &arguments->bias, tile, queries, keys, KEYS));
  }
  TN_FOR_2D (row, column, tile.rows, keys.count) {
    const int item = row * KEYS + column;
    const tn_number bias = has_bias ? scratch->mask_or_bias[item] : 0;
    const tn_number score = scratch->scores[item] * tn_real(arguments->scale) + bias;
    scratch->scores[item] = keys.first + column > horizon + row ? TN_LOWEST : score;
  }
  if (arguments->mask.dtype != 0) {
    tn_read(scratch->mask_or_bias, context->buffers[5], TN_BOOL,
            window_of(arguments, &arguments->mask, tile, queries, keys, KEYS));
    TN_FOR_2D (row, column, tile.rows, keys.count) {
      const int item = row * KEYS + column;
      scratch->scores[item] = scratch->mask_or_bias[item] != 0 ? scratch->scores[item] : TN_LOWEST;
    }
  }
}

TN_FUNCTION tn_number weight_of(tn_number score, tn_number greatest) {
  return score == TN_LOWEST ? 0 : exp(score - greatest);
}

// Turns the scores into weights, and rescales what came before to match.
TN_FUNCTION void weigh_scores(tn_tile tile, Span keys, TN_LOCAL Scratch* scratch) {
  TN_FOR (row, tile.rows) {
    tn_number greatest = scratch->greatest[row];
    for (int column = 0; column < keys.count; ++column) {
      greatest = tn_maximum(greatest, scratch->scores[row * KEYS + column]);
    }
    scratch->decay[row] = weight_of(scratch->greatest[row], greatest);
    scratch->greatest[row] = greatest;
  }
  TN_FOR_2D (row, column, tile.rows, keys.count) {
    const int item = row * KEYS + column;
    scratch->scores[item] = weight_of(scratch->scores[item], scratch->greatest[row]);
  }
  TN_FOR (row, tile.rows) {
    tn_number sum = 0;
    for (int column = 0; column < keys.count; ++column) {
      sum += scratch->scores[row * KEYS + column];
    }
    scratch->total[row] = scratch->total[row] * scratch->decay[row] + sum;
  }
  TN_FOR_2D (row, column, tile.rows, (int)tile.columns) {
    scratch->results[row * ATTENTION_FEATURES + column] *= scratch->decay[row];
  }
}

TN_FUNCTION void add_values(const tn_context* context, const AttentionArguments* arguments,
                            tn_tile tile, Span keys, TN_LOCAL Scratch* scratch) {
  const tn_i64 end = tile.first_column + tile.columns;
  for (int start = 0; start < tile.columns; start += FEATURES) {
    const Span features = span_of(tile.first_column + start, end, FEATURES);
    tn_read(scratch->keys_or_values, context->buffers[3], arguments->value.dtype,
            window_of(arguments, &arguments->value, tile, keys, features, FEATURES));
    tn_multiply_add(tn_make_matrix(scratch->results + start, ATTENTION_FEATURES),
                    tn_make_matrix(scratch->scores, KEYS),
                    tn_make_matrix(scratch->keys_or_values, FEATURES), tile.rows, features.count,
                    keys.count);
  }
}

TN_FUNCTION void attend(const tn_context* context, const AttentionArguments* arguments,
                        TN_LOCAL Scratch* scratch) {
  const tn_tile tile = tn_locate(&arguments->tiling, context->block);
  const tn_i64 length = read_length(context, arguments, tile, scratch);
  tn_i64 horizon = length;
  if (arguments->causal == CAUSAL_TOP_LEFT) {
    horizon = tile.first_row;
  } else if (arguments->causal == CAUSAL_BOTTOM_RIGHT) {
    horizon = tile.first_row + length - arguments->tiling.shape[1];
  }

  tn_fill(scratch->results, tile.rows * ATTENTION_FEATURES, 0);
  tn_fill(scratch->keys_or_values, FEATURES * (KEYS + 1), 0);
  tn_fill(scratch->greatest, tile.rows, TN_LOWEST);
  tn_fill(scratch->total, tile.rows, 0);
  const tn_i64 end = tn_min(length, horizon + tile.rows);
  for (tn_i64 first = 0; first < end; first += KEYS) {
    const Span keys = span_of(first, end, KEYS);
    multiply_keys(context, arguments, tile, keys, scratch);
    adjust_scores(context, arguments, tile, keys, horizon, scratch);
    weigh_scores(tile, keys, scratch);
    add_values(context, arguments, tile, keys, scratch);
  }

  const tn_number unseeing = arguments->hidden_row_is_nan != 0 ? TN_NAN : 0;
  TN_FOR_2D (row, column, tile.rows, (int)tile.columns) {
    const int item = row * ATTENTION_FEATURES + column;
    const tn_number total = scratch->total[row];
    scratch->results[item] = total == 0 ? unseeing : scratch->results[item] / total;
  }
  tn_write(context->buffers[0], arguments->result.dtype, scratch->results,
           tn_chunk_window(&arguments->tiling, &arguments->result, tile, 0, ATTENTION_FEATURES));
}

TN_KERNEL(attend, AttentionArguments, Scratch)
