// What libtenon knows about element types.
#pragma once

#include <tenon/types.h>

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tenon::hal {

std::span<const tn_dtype> all_dtypes();
bool is_known(tn_dtype dtype);
std::string dtype_name(tn_dtype dtype);
std::optional<tn_dtype> parse_dtype(std::string_view name);

constexpr int64_t element_size(tn_dtype dtype) {
  return TN_DTYPE_BITS(dtype) / 8;
}

constexpr bool is_float(tn_dtype dtype) {
  return TN_DTYPE_CODE(dtype) == TN_CODE_FLOAT || TN_DTYPE_CODE(dtype) == TN_CODE_BFLOAT;
}

constexpr bool is_16_bit_float(tn_dtype dtype) {
  return dtype == TN_F16 || dtype == TN_BF16;
}

// One element holding `value`. A float is the nearest. An integer saturates, so the infinities give
// its extremes.
std::vector<std::byte> encode_element(tn_dtype dtype, double value);
// Exact, except for integers past 2^53.
double decode_element(tn_dtype dtype, const std::byte* element);

}  // namespace tenon::hal
