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

struct HalfFormat {
  explicit HalfFormat(tn_dtype dtype)
      : fraction_bits(dtype == TN_F16 ? 10 : 7),
        least_exponent(dtype == TN_F16 ? -14 : -126),
        infinity(dtype == TN_F16 ? 0x7C00 : 0x7F80) {}

  static constexpr uint64_t sign = 0x8000;
  int fraction_bits;
  int least_exponent;  // of a normal number
  uint64_t infinity;
};

uint64_t half_bits(HalfFormat format, double value) {
  const uint64_t sign = std::signbit(value) ? HalfFormat::sign : 0;
  if (!std::isfinite(value)) {
    return sign | (std::isnan(value) ? HalfFormat::sign - 1 : format.infinity);
  }
  // A significand that rounds up to 2 carries into the exponent by itself.
  const int exponent = std::max(std::ilogb(value), format.least_exponent);
  const auto significand = static_cast<uint64_t>(
      std::rint(std::ldexp(std::abs(value), format.fraction_bits - exponent)));
  const auto binades = static_cast<uint64_t>(exponent - format.least_exponent);
  return sign | std::min((binades << format.fraction_bits) + significand, format.infinity);
}

double half_value(HalfFormat format, uint64_t bits) {
  const double sign = (bits & HalfFormat::sign) != 0 ? -1 : 1;
  const uint64_t magnitude = bits & ~HalfFormat::sign;
  if (magnitude >= format.infinity) {
    return magnitude == format.infinity ? sign * HUGE_VAL : NAN;
  }
  const uint64_t binades = std::max<uint64_t>(magnitude >> format.fraction_bits, 1) - 1;
  const auto significand = static_cast<double>(magnitude - (binades << format.fraction_bits));
  return sign * std::ldexp(significand, static_cast<int>(binades) + format.least_exponent -
                                            format.fraction_bits);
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
      return is_float(dtype) ? half_bits(HalfFormat(dtype), value) : integer_bits(dtype, value);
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

double decode_element(tn_dtype dtype, const std::byte* element) {
  uint64_t bits = 0;
  std::memcpy(&bits, element, element_size(dtype));
  if (dtype == TN_F64) {
    return std::bit_cast<double>(bits);
  }
  if (dtype == TN_F32) {
    return std::bit_cast<float>(static_cast<uint32_t>(bits));
  }
  if (is_16_bit_float(dtype)) {
    return half_value(HalfFormat(dtype), bits);
  }
  if (TN_DTYPE_CODE(dtype) == TN_CODE_INT) {
    const uint32_t spare_bits = 64 - TN_DTYPE_BITS(dtype);
    return static_cast<double>(static_cast<int64_t>(bits << spare_bits) >> spare_bits);
  }
  return static_cast<double>(bits);
}

}  // namespace tenon::hal
