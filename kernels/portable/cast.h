// Casts between integers and floats, casts from and to f64, and iota. It works on stored bits, so
// that every result is rounded exactly once.
#include "kernels/portable/arguments.h"
#include "kernels/primitives/primitives.h"

typedef struct {
  tn_i64 bits[TILE_SIZE];
} Scratch;

// Takes the f32 nearest to a value, and how its magnitude compares with the value's. Gives the
// neighbour whose last bit is odd if it was inexact. Rounding that again to 16 bits is the same as
// rounding the value itself.
TN_FUNCTION float round_to_odd(float nearest, bool is_above, bool is_below) {
  const tn_u32 bits = tn_f32_to_bits(nearest);
  return tn_f32_from_bits((is_above ? bits - 1 : bits) | (is_above || is_below ? 1U : 0U));
}

TN_FUNCTION tn_i64 narrow_bits(float odd, tn_i64 dtype) {
  return dtype == TN_F16 ? tn_f32_to_f16(odd) : tn_f32_to_bf16(odd);
}

TN_FUNCTION tn_number float_value(tn_i64 bits, tn_i64 dtype) {
#ifdef TN_NUMBER_F64
  if (dtype == TN_F64) {
    return tn_f64_from_bits((tn_u64)bits);
  }
#endif
  if (dtype == TN_F32) {
    return tn_f32_from_bits((tn_u32)bits);
  }
  return dtype == TN_F16 ? tn_f16_to_f32((tn_u32)bits) : tn_bf16_to_f32((tn_u32)bits);
}

TN_FUNCTION tn_i64 float_to_float(tn_number value, tn_i64 dtype) {
#ifdef TN_NUMBER_F64
  if (dtype == TN_F64) {
    return (tn_i64)tn_f64_to_bits(value);
  }
#endif
  const float nearest = (float)value;
  if (dtype == TN_F32) {
    return tn_f32_to_bits(nearest);
  }
  const tn_number magnitude = fabs((tn_number)nearest);
  return narrow_bits(round_to_odd(nearest, magnitude > fabs(value), magnitude < fabs(value)),
                     dtype);
}

TN_FUNCTION tn_i64 float_to_integer(tn_number value, tn_i64 dtype) {
  if (dtype == TN_BOOL) {
    return value != 0;
  }
  const bool is_signed = tn_is_signed_integer(dtype);
  const int value_bits = 8 * tn_size_of(dtype) - (is_signed ? 1 : 0);
  const tn_u64 highest = ~(tn_u64)0 >> (64 - value_bits);
  const tn_number past_highest = 2 * (tn_number)(highest / 2 + 1);
  if (value >= past_highest) {
    return (tn_i64)highest;
  }
  if (value > 0) {
    return (tn_i64)(tn_u64)value;
  }
  if (!is_signed || tn_is_nan(value)) {
    return 0;
  }
  return value <= -past_highest ? (tn_i64)~highest : (tn_i64)value;
}

TN_FUNCTION tn_i64 integer_to_float(tn_i64 value, tn_i64 source, tn_i64 dtype) {
  const bool is_negative = value < 0 && source != TN_U64;
  const tn_u64 magnitude = is_negative ? 0 - (tn_u64)value : (tn_u64)value;
  if (dtype == TN_F64) {
    return float_to_float(is_negative ? -(tn_number)magnitude : (tn_number)magnitude, dtype);
  }
  const float nearest = (float)magnitude;
  if (dtype == TN_F32) {
    return tn_f32_to_bits(is_negative ? -nearest : nearest);
  }
  const bool is_above = nearest >= 18446744073709551616.0f || (tn_u64)nearest > magnitude;
  const float odd = round_to_odd(nearest, is_above, !is_above && (tn_u64)nearest < magnitude);
  return narrow_bits(is_negative ? -odd : odd, dtype);
}

TN_FUNCTION tn_i64 convert(tn_i64 bits, tn_i64 source, tn_i64 target) {
  if (!tn_is_float(source)) {
    return tn_is_float(target) ? integer_to_float(bits, source, target) : bits;
  }
  const tn_number value = float_value(bits, source);
  return tn_is_float(target) ? float_to_float(value, target) : float_to_integer(value, target);
}

TN_FUNCTION void cast(const tn_context* context, const CastArguments* arguments,
                      TN_LOCAL Scratch* scratch) {
  const tn_tiling* tiling = &arguments->tiling;
  const tn_tile tile = tn_locate(tiling, context->block);
  const int count = tile.rows * (int)tile.columns;
  const tn_i64 target = arguments->result.dtype;
  tn_i64 source = arguments->x.dtype;
  if (source == 0) {
    source = TN_I64;
    TN_MAP(scratch->bits, item, count, tile.first_column + item);
  } else {
    tn_read_integers(scratch->bits, context->buffers[1], source,
                     tn_tile_window(tiling, &arguments->x, tile));
  }
  TN_MAP(scratch->bits, item, count, convert(scratch->bits[item], source, target));
  tn_write_integers(context->buffers[0], target, scratch->bits,
                    tn_tile_window(tiling, &arguments->result, tile));
}

TN_KERNEL(cast, CastArguments, Scratch)
