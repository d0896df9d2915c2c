// Size arithmetic that reports an overflow instead of wrapping.
#pragma once

#include <cstdint>

#include "hal/base/error.h"

namespace tenon::hal {

// In bytes, of any tensor or memory. No machine addresses more, and sums of a few cannot overflow.
inline constexpr int64_t largest_size = int64_t{1} << 60;

inline int64_t checked_add(int64_t left, int64_t right) {
  int64_t result = 0;
  if (__builtin_add_overflow(left, right, &result)) {
    invalid("a size overflows 64 bits: {} + {}", left, right);
  }
  return result;
}

inline int64_t checked_multiply(int64_t left, int64_t right) {
  int64_t result = 0;
  if (__builtin_mul_overflow(left, right, &result)) {
    invalid("a size overflows 64 bits: {} * {}", left, right);
  }
  return result;
}

// For a positive `step`.
inline int64_t round_up(int64_t size, int64_t step) {
  return checked_add(size, step - 1) / step * step;
}

// For a positive `divisor`.
constexpr int64_t floor_divide(int64_t dividend, int64_t divisor) {
  return dividend / divisor - (dividend % divisor < 0 ? 1 : 0);
}

}  // namespace tenon::hal
