// Reads and writes one element of any dtype, as a double, an int64_t or a uint64_t.
#pragma once

#include <tenon/types.h>

#include <cstddef>
#include <cstdint>

namespace tenon::reference {

inline bool is_float(tn_dtype dtype) {
  return TN_DTYPE_CODE(dtype) == TN_CODE_FLOAT || TN_DTYPE_CODE(dtype) == TN_CODE_BFLOAT;
}

inline bool is_signed(tn_dtype dtype) {
  return TN_DTYPE_CODE(dtype) == TN_CODE_INT;
}

inline size_t element_size(tn_dtype dtype) {
  return TN_DTYPE_BITS(dtype) / 8;
}

// Each is exact. The first takes the float dtypes; the second takes the others, and extends signs.
double load_real(tn_dtype dtype, const std::byte* address);
uint64_t load_integer(tn_dtype dtype, const std::byte* address);

// Each converts as `cast` does, rounding at most once.
void store_element(tn_dtype dtype, std::byte* address, double value);
void store_element(tn_dtype dtype, std::byte* address, int64_t value);
void store_element(tn_dtype dtype, std::byte* address, uint64_t value);

}  // namespace tenon::reference
