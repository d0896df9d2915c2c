// Interprets the program of any fused group, for a device that cannot compile source made for it.
// An instruction is decoded once for a whole chunk, and its loop is that of a lone operator.
#include "kernels/portable/sweeps.h"

// The slots for chunks count from the start, and those for per-row values from the end.
typedef struct {
  tn_number numbers[FUSED_SCRATCH_SIZE];
} Scratch;

TN_FUNCTION int field_of(tn_i64 word, int field) {
  return (int)((tn_u64)word >> 8 * field & 0xFF);
}

TN_FUNCTION bool has_flag(tn_i64 word, int flag) {
  return (field_of(word, FIELD_FLAGS) & flag) != 0;
}

TN_FUNCTION tn_i64 dtype_of(tn_i64 word) {
  if (has_flag(word, FLAG_F16 | FLAG_BF16)) {
    return has_flag(word, FLAG_F16) ? TN_F16 : TN_BF16;
  }
  return has_flag(word, FLAG_BOOL) ? TN_BOOL : TN_F32;
}

TN_FUNCTION TN_LOCAL tn_number* slot_of(const FusedArguments* arguments, TN_LOCAL Scratch* scratch,
                                        int slot, bool is_per_row) {
  return scratch->numbers + (is_per_row ? FUSED_SCRATCH_SIZE - (slot + 1) * arguments->row_capacity
                                        : slot * arguments->tile_size);
}

#define MAP_CASE(operation, expression)   \
  case operation:                         \
    TN_MAP(target, i, count, expression); \
    break;

TN_FUNCTION void map_slots(const FusedArguments* arguments, TN_LOCAL Scratch* scratch, tn_i64 word,
                           TN_LOCAL tn_number* target, int count) {
  const bool is_per_row = has_flag(word, FLAG_PER_ROW);
  const TN_LOCAL tn_number* sources[3];
  TN_UNROLL for (int index = 0; index < 3; ++index) {
    sources[index] = slot_of(arguments, scratch, field_of(word, FIELD_SOURCES + index), is_per_row);
  }
  switch (field_of(word, FIELD_OPERATION)) {
    FOR_EACH_OPERATION(MAP_CASE, sources[0][i], sources[1][i], sources[2][i])
    default:  // OP_COPY
      TN_MAP(target, i, count, sources[0][i]);
      break;
  }
  if (has_flag(word, FLAG_F16)) {
    TN_MAP(target, i, count, tn_round_to(target[i], TN_F16));
  } else if (has_flag(word, FLAG_BF16)) {
    TN_MAP(target, i, count, tn_round_to(target[i], TN_BF16));
  }
}

TN_FUNCTION void execute(const tn_context* context, const FusedArguments* arguments,
                         TN_LOCAL Scratch* scratch, Sweep sweep, tn_i64 word) {
  const int operation = field_of(word, FIELD_OPERATION);
  const int source = field_of(word, FIELD_SOURCES);
  const int buffer = field_of(word, FIELD_BUFFER);
  const bool is_per_row = has_flag(word, FLAG_PER_ROW);
  const int count = sweep.tile.rows * (is_per_row ? 1 : sweep.columns);
  TN_LOCAL tn_number* target =
      slot_of(arguments, scratch, field_of(word, FIELD_TARGET), is_per_row);
  if (operation == TILE_LOAD) {
    tn_read(target, context->buffers[buffer], dtype_of(word),
            window_of(arguments, sweep, buffer, is_per_row));
  } else if (operation == TILE_STORE) {
    tn_write(context->buffers[buffer], dtype_of(word),
             slot_of(arguments, scratch, source, is_per_row),
             window_of(arguments, sweep, buffer, is_per_row));
  } else if (operation == TILE_LITERAL) {
    tn_fill(target, count, literal_of(word));
  } else if (operation == TILE_SPREAD) {
    const TN_LOCAL tn_number* rows = slot_of(arguments, scratch, source, true);
    TN_FOR_2D (row, column, sweep.tile.rows, sweep.columns) {
      target[row * sweep.columns + column] = rows[row];
    }
  } else if (IS_TILE_REDUCTION(operation)) {
    reduce_chunk(operation, sweep, target, slot_of(arguments, scratch, source, false));
  } else {
    map_slots(arguments, scratch, word, target, count);
  }
}

TN_FUNCTION void interpret(const tn_context* context, const FusedArguments* arguments,
                           TN_LOCAL Scratch* scratch) {
  for (Sweep sweep = first_sweep(context, arguments); sweep.pass < arguments->pass_count;
       sweep = next_sweep(arguments, sweep)) {
    int pass = 0;
    for (int index = 0; index < arguments->instruction_count; ++index) {
      const tn_i64 word = arguments->words[index];
      const int operation = field_of(word, FIELD_OPERATION);
      if (is_due(sweep, operation, has_flag(word, FLAG_PER_ROW), pass,
                 field_of(word, FIELD_LAST_PASS))) {
        execute(context, arguments, scratch, sweep, word);
      }
      pass += IS_TILE_REDUCTION(operation) ? 1 : 0;
    }
  }
}

TN_KERNEL(interpret, FusedArguments, Scratch)
