// The elementwise operators that take more than an expression, as their schemas define them.
#ifndef TENON_PORTABLE_FUNCTIONS_H
#define TENON_PORTABLE_FUNCTIONS_H

#include "kernels/primitives/primitives.h"

TN_FUNCTION bool is_negative(tn_number x) {
  const tn_number zero = TN_NUMBER == TN_U64 ? x : 0;  // compilers warn of an unsigned x < 0
  return x < zero;
}

TN_FUNCTION tn_number sign_of(tn_number x) {
  if (is_negative(x)) {
    return (tn_number)-1;
  }
  return x > 0 ? 1 : x;
}

// Whether a truncating division that left this remainder rounded upwards.
TN_FUNCTION bool rounded_up(tn_number rest, tn_number divisor) {
  return rest != 0 && is_negative(rest) != is_negative(divisor);
}

#if TN_NUMBER_IS_FLOAT

TN_FUNCTION tn_number truncated_quotient(tn_number a, tn_number b) {
  return a / b;
}

TN_FUNCTION tn_number floored_quotient(tn_number a, tn_number b) {
  return a / b;
}

TN_ROUTINE tn_number truncated_remainder(tn_number a, tn_number b) {
  return fmod(a, b);
}

// These two give 1 with any NaN, but some libraries make an exception for a signalling one.
TN_FUNCTION tn_number power(tn_number base, tn_number exponent) {
  return base == 1 || exponent == 0 ? 1 : pow(base, exponent);
}

// The exponent is never positive, so the far negative tail keeps its relative accuracy.
TN_ROUTINE tn_number sigmoid(tn_number x) {
  const tn_number small = exp(-fabs(x));
  return (x < 0 ? small : 1) / (1 + small);
}

TN_FUNCTION tn_number silu(tn_number x) {
  return x * sigmoid(x);
}

TN_FUNCTION tn_number gelu(tn_number x) {
  return TN_REAL(0.5) * x * erfc(x * TN_REAL(-0.70710678118654752440));
}

// (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel. The first constant is 2 sqrt(2 / pi).
TN_FUNCTION tn_number gelu_tanh(tn_number x) {
  return x * sigmoid(TN_REAL(1.59576912160573071176) * x * (1 + TN_REAL(0.044715) * x * x));
}

#else

TN_FUNCTION bool is_minus_one(tn_number x) {
  return is_negative(x) && x == (tn_number)-1;
}

TN_FUNCTION tn_number truncated_quotient(tn_number a, tn_number b) {
  if (b == 0) {
    return 0;
  }
  return is_minus_one(b) ? tn_subtract(0, a) : a / b;
}

TN_FUNCTION tn_number truncated_remainder(tn_number a, tn_number b) {
  return b == 0 || is_minus_one(b) ? 0 : a % b;
}

TN_FUNCTION tn_number floored_quotient(tn_number a, tn_number b) {
  return truncated_quotient(a, b) - (rounded_up(truncated_remainder(a, b), b) ? 1 : 0);
}

TN_FUNCTION tn_number power(tn_number base, tn_number exponent) {
  if (is_negative(exponent) && base != 1 && !is_minus_one(base)) {
    return 0;
  }
  tn_number result = 1;
  for (tn_u64 bits = (tn_u64)exponent; bits != 0; bits >>= 1) {
    result = (bits & 1) != 0 ? tn_multiply(result, base) : result;
    base = tn_multiply(base, base);
  }
  return result;
}

// A narrower dtype needs no limit of its own: its value is extended, and the result wraps.
TN_FUNCTION tn_number shift_left(tn_number a, tn_number count) {
  return (tn_u64)count < 64 ? (tn_number)((tn_u64)a << count) : 0;
}

TN_FUNCTION tn_number shift_right(tn_number a, tn_number count) {
  return (tn_u64)count < 64 ? a >> count : a >> 63 >> 1;
}

#endif

TN_FUNCTION tn_number floored_remainder(tn_number a, tn_number b) {
  const tn_number rest = truncated_remainder(a, b);
  return rounded_up(rest, b) ? rest + b : rest;
}

#endif
