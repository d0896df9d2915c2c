// Dtypes, and the type that a kernel computes in.
//
// A kernel is built for one tn_number, whose dtype is TN_NUMBER. The dtypes in memory are
// arguments:
//   TN_F32  computes on f16, bf16 and f32
//   TN_F64  computes on f32 and f64
//   TN_I64  computes on every integer; u64 is right wherever its sign does not matter
//   TN_U64  computes on u64
// Each also takes bool, as 0 and 1, and passes through the bits of an unsigned dtype that fits.
#ifndef TENON_PRIMITIVES_NUMBERS_H
#define TENON_PRIMITIVES_NUMBERS_H

// The values of <tenon/types.h>, which a device's compiler cannot include.
#ifndef TENON_TYPES_H
#define TN_I8 0x00008
#define TN_I16 0x00010
#define TN_I32 0x00020
#define TN_I64 0x00040
#define TN_U8 0x10008
#define TN_U16 0x10010
#define TN_U32 0x10020
#define TN_U64 0x10040
#define TN_F16 0x20010
#define TN_F32 0x20020
#define TN_F64 0x20040
#define TN_BF16 0x40010
#define TN_BOOL 0x60008
#endif

// The build defines one of TN_NUMBER_F32, TN_NUMBER_F64, TN_NUMBER_I64 and TN_NUMBER_U64.
#if defined(TN_NUMBER_F32)
typedef float tn_number;
#define TN_NUMBER TN_F32
#define TN_NUMBER_IS_FLOAT 1
#elif defined(TN_NUMBER_F64)
typedef double tn_number;
#define TN_NUMBER TN_F64
#define TN_NUMBER_IS_FLOAT 1
#elif defined(TN_NUMBER_I64)
typedef tn_i64 tn_number;
#define TN_NUMBER TN_I64
#define TN_NUMBER_IS_FLOAT 0
#elif defined(TN_NUMBER_U64)
typedef tn_u64 tn_number;
#define TN_NUMBER TN_U64
#define TN_NUMBER_IS_FLOAT 0
#else
#error "define TN_NUMBER_F32, TN_NUMBER_F64, TN_NUMBER_I64 or TN_NUMBER_U64"
#endif

#define TN_NUMBER_SIZE ((int)sizeof(tn_number))

// TN_REAL(0.1) is a constant of type tn_number, which needs no f64 on a device without it.
#ifdef TN_NUMBER_F64
#define TN_REAL(digits) digits
#else
#define TN_REAL(digits) digits##f
#endif

#define TN_INFINITY ((tn_number)tn_f32_from_bits(0x7F800000U))
#define TN_NAN ((tn_number)tn_f32_from_bits(0x7FC00000U))
#define TN_I64_MAX 0x7FFFFFFFFFFFFFFF
#define TN_I64_MIN (-TN_I64_MAX - 1)

#if TN_NUMBER_IS_FLOAT
#define TN_LOWEST (-TN_INFINITY)
#define TN_HIGHEST TN_INFINITY
#elif defined(TN_NUMBER_I64)
#define TN_LOWEST TN_I64_MIN
#define TN_HIGHEST TN_I64_MAX
#else
#define TN_LOWEST ((tn_u64)0)
#define TN_HIGHEST (~(tn_u64)0)
#endif

TN_FUNCTION int tn_size_of(tn_i64 dtype) {
  return (int)(dtype & 0xFFFF) / 8;
}

TN_FUNCTION bool tn_is_signed_integer(tn_i64 dtype) {
  return dtype <= TN_I64;
}

TN_FUNCTION bool tn_is_float(tn_i64 dtype) {
  return dtype >= TN_F16 && dtype <= TN_BF16;
}

TN_FUNCTION tn_i64 tn_min(tn_i64 a, tn_i64 b) {
  return a < b ? a : b;
}

TN_FUNCTION tn_i64 tn_max(tn_i64 a, tn_i64 b) {
  return a > b ? a : b;
}

TN_FUNCTION tn_i64 tn_divide_up(tn_i64 a, tn_i64 b) {
  return (a + b - 1) / b;
}

// ---- Arithmetic that means the same for every tn_number: integers wrap and NaN propagates. ----

#if TN_NUMBER_IS_FLOAT
typedef tn_number tn_wrapping;
#define tn_is_nan(x) ((x) != (x))
#else
typedef tn_u64 tn_wrapping;
#define tn_is_nan(x) false
#endif

TN_FUNCTION tn_number tn_add(tn_number a, tn_number b) {
  return (tn_number)((tn_wrapping)a + (tn_wrapping)b);
}

TN_FUNCTION tn_number tn_subtract(tn_number a, tn_number b) {
  return (tn_number)((tn_wrapping)a - (tn_wrapping)b);
}

TN_FUNCTION tn_number tn_multiply(tn_number a, tn_number b) {
  return (tn_number)((tn_wrapping)a * (tn_wrapping)b);
}

TN_FUNCTION tn_number tn_maximum(tn_number a, tn_number b) {
  return a > b || tn_is_nan(a) ? a : b;
}

TN_FUNCTION tn_number tn_minimum(tn_number a, tn_number b) {
  return a < b || tn_is_nan(a) ? a : b;
}

// ---- 16-bit floats, by integer arithmetic. Narrowing rounds to nearest, ties to even. ----

TN_FUNCTION float tn_f16_to_f32(tn_u32 bits) {
  const tn_u32 magnitude = bits & 0x7FFFU;
  const tn_u32 exponent_shift = magnitude >= 0x7C00U ? 0x70000000U : 0x38000000U;
  const tn_u32 normal = (magnitude << 13) + exponent_shift;
  const tn_u32 subnormal = tn_f32_to_bits((float)(int)magnitude * 5.9604644775390625e-8f);  // 2^-24
  return tn_f32_from_bits((bits & 0x8000U) << 16 | (magnitude < 0x400U ? subnormal : normal));
}

TN_FUNCTION tn_u32 tn_f32_to_f16(float value) {
  const tn_u32 bits = tn_f32_to_bits(value);
  const tn_u32 magnitude = bits & 0x7FFFFFFFU;
  const tn_u32 normal = (magnitude - 0x38000000U + 0xFFFU + (magnitude >> 13 & 1U)) >> 13;
  // The last place of 0.5 is 2^-24, so the addition rounds to a subnormal's precision.
  const tn_u32 subnormal = tn_f32_to_bits(tn_f32_from_bits(magnitude) + 0.5f) - 0x3F000000U;
  const tn_u32 finite = magnitude < 0x38800000U ? subnormal : normal;
  const tn_u32 special = magnitude > 0x7F800000U ? 0x7E00U : 0x7C00U;
  return (bits >> 16 & 0x8000U) | (magnitude >= 0x47800000U ? special : finite);
}

TN_FUNCTION float tn_bf16_to_f32(tn_u32 bits) {
  return tn_f32_from_bits(bits << 16);
}

TN_FUNCTION tn_u32 tn_f32_to_bf16(float value) {
  const tn_u32 bits = tn_f32_to_bits(value);
  const tn_u32 rounded = (bits + 0x7FFFU + (bits >> 16 & 1U)) >> 16;
  return (bits & 0x7FFFFFFFU) > 0x7F800000U ? bits >> 16 | 0x40U : rounded;
}

// An integer's value, from a slot whose low bytes hold it.
TN_FUNCTION tn_i64 tn_extend(tn_i64 bits, tn_i64 dtype) {
  const int spare = 64 - 8 * tn_size_of(dtype);
  const tn_u64 raised = (tn_u64)bits << spare;
  return tn_is_signed_integer(dtype) ? (tn_i64)raised >> spare : (tn_i64)(raised >> spare);
}

// The nearest value that the dtype holds. An integer wraps.
TN_FUNCTION tn_number tn_round_to(tn_number value, tn_i64 dtype) {
#if defined(TN_NUMBER_F32)
  if (dtype == TN_F16) {
    return tn_f16_to_f32(tn_f32_to_f16(value));
  }
  return dtype == TN_BF16 ? tn_bf16_to_f32(tn_f32_to_bf16(value)) : value;
#elif defined(TN_NUMBER_F64)
  return dtype == TN_F32 ? (tn_number)(float)value : value;
#else
  return dtype == TN_BOOL ? (tn_number)(value != 0) : (tn_number)tn_extend((tn_i64)value, dtype);
#endif
}

#endif
