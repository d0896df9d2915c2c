// What the kernels of fused groups are made of, whether they are generated or interpret a program.
//
// A block makes one pass over its rows for each reduction, and a last one that writes. A sweep is
// one pass over one chunk of columns. Rows that fit in a chunk keep their values from pass to pass,
// so each instruction runs once. Longer rows keep only their per-row values, and a pass computes
// again what it needs of the others.
#ifndef TENON_PORTABLE_SWEEPS_H
#define TENON_PORTABLE_SWEEPS_H

#include "kernels/portable/functions.h"
#include "kernels/portable/fused_arguments.h"
#include "kernels/portable/operations.h"
#include "kernels/primitives/primitives.h"

// A chunk lies in its slot with no gaps between its rows.
typedef struct {
  tn_tile tile;
  tn_i64 start;
  int columns;
  int pass;
} Sweep;

TN_FUNCTION Sweep first_sweep(const tn_context* context, const FusedArguments* arguments) {
  const tn_tile tile = tn_locate(&arguments->tiling, context->block);
  const Sweep sweep = {tile, 0, (int)tn_min(arguments->width, tile.columns), 0};
  return sweep;
}

TN_FUNCTION bool ends_pass(Sweep sweep) {
  return sweep.start + sweep.columns == sweep.tile.columns;
}

TN_FUNCTION Sweep next_sweep(const FusedArguments* arguments, Sweep sweep) {
  const bool starts_over = ends_pass(sweep);
  sweep.pass += starts_over ? 1 : 0;
  sweep.start = starts_over ? 0 : sweep.start + sweep.columns;
  sweep.columns = (int)tn_min(arguments->width, sweep.tile.columns - sweep.start);
  return sweep;
}

// Whether the sweep runs an instruction that belongs to `pass`, and that no pass after `last_pass`
// needs.
TN_FUNCTION bool is_due(Sweep sweep, int operation, bool is_per_row, int pass, int last_pass) {
  if (sweep.pass != pass) {
    const bool is_long = sweep.columns != sweep.tile.columns;
    return is_long && !is_per_row && pass < sweep.pass && sweep.pass <= last_pass;
  }
  if (!is_per_row || IS_TILE_REDUCTION(operation)) {
    return true;
  }
  // Writing spoils a value, so that waits until every chunk has used it.
  return operation == TILE_STORE ? ends_pass(sweep) : sweep.start == 0;
}

TN_FUNCTION tn_window window_of(const FusedArguments* arguments, Sweep sweep, int buffer,
                                bool is_per_row) {
  const tn_tiling* tiling = &arguments->tiling;
  const tn_i64 first_stride = arguments->instruction_count + buffer * tiling->rank;
  tn_operand operand = {0, 0, {0}};
  for (int dimension = 0; dimension < tiling->rank; ++dimension) {
    operand.strides[dimension] = arguments->words[first_stride + dimension];
  }
  return tn_chunk_window(tiling, &operand, sweep.tile, sweep.start, is_per_row ? 1 : sweep.columns);
}

TN_FUNCTION tn_number literal_of(tn_i64 word) {
  return tn_f32_from_bits((tn_u32)((tn_u64)word >> 8 * FIELD_SOURCES));
}

// Adds a chunk to its rows' totals, and leaves the chunk unspecified.
TN_FUNCTION void reduce_chunk(int operation, Sweep sweep, TN_LOCAL tn_number* totals,
                              TN_LOCAL tn_number* chunk) {
  const int extreme = operation == TILE_MAXIMUM ? TN_MAXIMUM : TN_MINIMUM;
  const int reduction = operation == TILE_SUM || operation == TILE_MEAN ? TN_SUM : extreme;
  const tn_i64 divisor = operation == TILE_MEAN && ends_pass(sweep) ? sweep.tile.columns : 1;
  tn_reduce_rows(reduction, chunk, sweep.tile.rows, sweep.columns, sweep.columns);
  TN_FOR (row, sweep.tile.rows) {
    const tn_number earlier = sweep.start == 0 ? tn_identity(reduction) : totals[row];
    totals[row] = tn_combine(reduction, earlier, chunk[row * sweep.columns]) / (tn_number)divisor;
  }
}

#define RETURN_CASE(operation, expression) \
  case operation:                          \
    return expression;

// For generated source, where the operation is a constant and only its case is compiled.
TN_FUNCTION tn_number compute(int operation, tn_number a, tn_number b, tn_number c) {
  switch (operation) {
    FOR_EACH_OPERATION(RETURN_CASE, a, b, c)
    default:
      return a;
  }
}

#endif
