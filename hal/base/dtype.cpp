#include "hal/base/dtype.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>

#include "hal/base/error.h"

namespace tenon::hal {
namespace {

constexpr std::array<tn_dtype, 13> dtypes{TN_BOOL, TN_I8,  TN_I16, TN_I32,  TN_I64, TN_U8, TN_U16,
                                          TN_U32,  TN_U64, TN_F16, TN_BF16, TN_F32, TN_F64};

uint64_t half_bits(tn_dtype dtype, double value) {
  const uint64_t sign = std::signbit(value) ? 0x8000 : 0;
  if (value == 0) {
    return sign;
  }
  if (std::abs(value) == 1) {
    return sign | (dtype == TN_F16 ? 0x3C00 : 0x3F80);
  }
  if (std::isinf(value)) {
    return sign | (dtype == TN_F16 ? 0x7C00 : 0x7F80);
  }
  fail(TN_ERROR_INTERNAL, "{} is no literal for {}", value, dtype_name(dtype));
}

uint64_t integer_bits(tn_dtype dtype, double value) {
  const bool is_signed = TN_DTYPE_CODE(dtype) == TN_CODE_INT;
  const uint64_t highest = UINT64_MAX >> (64 - TN_DTYPE_BITS(dtype) + (is_signed ? 1 : 0));
  const uint64_t lowest = is_signed ? ~highest : 0;
  if (value >= static_cast<double>(highest)) {
    return highest;
  }
  if (value <= static_cast<double>(static_cast<int64_t>(lowest))) {
    return lowest;
  }
  return value < 0 ? static_cast<uint64_t>(static_cast<int64_t>(value))
                   : static_cast<uint64_t>(value);
}

uint64_t element_bits(tn_dtype dtype, double value) {
  switch (dtype) {
    case TN_BOOL:
      return value > 0 ? 1 : 0;
    case TN_F64:
      return std::bit_cast<uint64_t>(value);
    case TN_F32:
      return std::bit_cast<uint32_t>(static_cast<float>(value));
    default:
      return is_float(dtype) ? half_bits(dtype, value) : integer_bits(dtype, value);
  }
}

}  // namespace

std::span<const tn_dtype> all_dtypes() {
  return dtypes;
}

bool is_known(tn_dtype dtype) {
  return std::ranges::find(dtypes, dtype) != dtypes.end();
}

std::string dtype_name(tn_dtype dtype) {
  if (!is_known(dtype)) {
    return fmt::format("dtype {:#x}", dtype);
  }
  if (dtype == TN_BOOL) {
    return "bool";
  }
  constexpr std::array prefixes{"i", "u", "f", "", "bf"};
  return fmt::format("{}{}", prefixes[TN_DTYPE_CODE(dtype)], TN_DTYPE_BITS(dtype));
}

std::optional<tn_dtype> parse_dtype(std::string_view name) {
  for (const tn_dtype dtype : dtypes) {
    if (dtype_name(dtype) == name) {
      return dtype;
    }
  }
  return std::nullopt;
}

std::vector<std::byte> encode_element(tn_dtype dtype, double value) {
  const uint64_t bits = element_bits(dtype, value);
  std::vector<std::byte> bytes(element_size(dtype));
  std::memcpy(bytes.data(), &bits, bytes.size());
  return bytes;
}

}  // namespace tenon::hal
