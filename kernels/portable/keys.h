// Integers that are ordered as the elements are, so that one kernel compares every dtype.
#ifndef TENON_PORTABLE_KEYS_H
#define TENON_PORTABLE_KEYS_H

#include "kernels/primitives/primitives.h"

TN_FUNCTION tn_i64 infinity_bits(tn_i64 dtype) {
  if (dtype == TN_F16 || dtype == TN_BF16) {
    return dtype == TN_F16 ? 0x7C00 : 0x7F80;
  }
  return dtype == TN_F32 ? 0x7F800000 : 0x7FF0000000000000;
}

// Takes what tn_read_integers gave. The two zeros are equal, and NaN is TN_I64_MAX.
TN_FUNCTION tn_i64 key_of(tn_i64 bits, tn_i64 dtype) {
  if (!tn_is_float(dtype)) {
    return dtype == TN_U64 ? bits ^ TN_I64_MIN : bits;
  }
  const tn_i64 magnitude = bits & (TN_I64_MAX >> (64 - 8 * tn_size_of(dtype)));
  if (magnitude > infinity_bits(dtype)) {
    return TN_I64_MAX;
  }
  return magnitude == bits ? magnitude : -magnitude;
}

#endif
