#include "drivers/reference/element.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "drivers/common/errors.h"

namespace tenon::reference {
namespace {

using DoubleLimits = std::numeric_limits<double>;

template <typename Stored>
Stored read(const std::byte* address) {
  Stored value;
  std::memcpy(&value, address, sizeof(value));
  return value;
}

template <typename Stored>
void write(std::byte* address, Stored value) {
  std::memcpy(address, &value, sizeof(value));
}

// Exact over the normal range of a double.
double power_of_two(int exponent) {
  constexpr int bias = DoubleLimits::max_exponent - 1;
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + bias)
                               << (DoubleLimits::digits - 1));
}

// A binary floating-point format of 16 bits. It is converted by arithmetic on values, straight to
// and from double: going through f32 would round twice.
template <int FractionBits, int LeastExponent>
struct ShortFloat {
  static constexpr int sign_bit = 0x8000;
  static constexpr int implicit_one = 1 << FractionBits;
  static constexpr int infinity = sign_bit - implicit_one;
  static constexpr int quiet_nan = infinity + implicit_one / 2;

  static double decode(uint16_t bits) {
    const int magnitude = bits & ~sign_bit;
    const double sign = (bits & sign_bit) != 0 ? -1 : 1;
    if (magnitude >= infinity) {
      return magnitude == infinity ? sign * DoubleLimits::infinity() : DoubleLimits::quiet_NaN();
    }
    // Subnormals have the spacing of the lowest binade.
    const int binade = std::max(magnitude / implicit_one - 1, 0);
    const int steps = magnitude - binade * implicit_one;
    return sign * steps * power_of_two(binade + LeastExponent - FractionBits);
  }

  static uint16_t encode(double value) {
    if (std::isnan(value)) {
      return quiet_nan;
    }
    const int exponent = std::clamp(std::ilogb(value), LeastExponent, 1 - LeastExponent);
    const double steps = std::nearbyint(std::abs(value) * power_of_two(FractionBits - exponent));
    // A carry out of the fraction raises the exponent, as it should.
    const double magnitude = (exponent - LeastExponent) * implicit_one + steps;
    const int sign = std::signbit(value) ? sign_bit : 0;
    return static_cast<uint16_t>(sign | static_cast<int>(std::min<double>(magnitude, infinity)));
  }
};

using Half = ShortFloat<10, -14>;
using Brain = ShortFloat<7, -126>;

// The double that rounds to `dtype` as `magnitude` itself would. Bits that a double cannot hold are
// folded into its last one, so that a near tie does not become a tie.
double to_real(tn_dtype dtype, uint64_t magnitude) {
  const int excess = static_cast<int>(std::bit_width(magnitude)) - DoubleLimits::digits;
  if (dtype == TN_F64 || excess <= 0) {
    return static_cast<double>(magnitude);
  }
  const uint64_t kept = magnitude >> excess;
  const uint64_t inexact = kept << excess != magnitude ? 1 : 0;
  return static_cast<double>(kept | inexact) * power_of_two(excess);
}

// The bits of the integer of `dtype` that `value` truncates and saturates to.
uint64_t saturate(tn_dtype dtype, double value) {
  if (std::isnan(value)) {
    return 0;
  }
  const int value_bits = static_cast<int>(TN_DTYPE_BITS(dtype)) - (is_signed(dtype) ? 1 : 0);
  const uint64_t highest = UINT64_MAX >> (64 - value_bits);
  const double limit = power_of_two(value_bits);
  if (value >= limit) {
    return highest;
  }
  if (!is_signed(dtype)) {
    return static_cast<uint64_t>(std::max(value, 0.0));
  }
  return static_cast<uint64_t>(static_cast<int64_t>(std::max(value, -limit)));
}

}  // namespace

double load_real(tn_dtype dtype, const std::byte* address) {
  switch (dtype) {
    case TN_F32:
      return read<float>(address);
    case TN_F64:
      return read<double>(address);
    case TN_F16:
      return Half::decode(read<uint16_t>(address));
    case TN_BF16:
      return Brain::decode(read<uint16_t>(address));
    default:
      driver::fail(TN_ERROR_DRIVER, "the dtype {:#x} is not a float", dtype);
  }
}

uint64_t load_integer(tn_dtype dtype, const std::byte* address) {
  switch (dtype) {
    case TN_BOOL:
      return read<uint8_t>(address) != 0 ? 1 : 0;
    case TN_I8:
      return static_cast<uint64_t>(read<int8_t>(address));
    case TN_I16:
      return static_cast<uint64_t>(read<int16_t>(address));
    case TN_I32:
      return static_cast<uint64_t>(read<int32_t>(address));
    case TN_U8:
      return read<uint8_t>(address);
    case TN_U16:
      return read<uint16_t>(address);
    case TN_U32:
      return read<uint32_t>(address);
    case TN_I64:
    case TN_U64:
      return read<uint64_t>(address);
    default:
      driver::fail(TN_ERROR_DRIVER, "the dtype {:#x} is not an integer", dtype);
  }
}

void store_element(tn_dtype dtype, std::byte* address, double value) {
  switch (dtype) {
    case TN_F32:
      return write(address, static_cast<float>(value));
    case TN_F64:
      return write(address, value);
    case TN_F16:
      return write(address, Half::encode(value));
    case TN_BF16:
      return write(address, Brain::encode(value));
    case TN_BOOL:
      return write(address, value != 0);
    default:
      return store_element(dtype, address, saturate(dtype, value));
  }
}

void store_element(tn_dtype dtype, std::byte* address, int64_t value) {
  const auto bits = static_cast<uint64_t>(value);
  if (is_float(dtype) && value < 0) {
    store_element(dtype, address, -to_real(dtype, -bits));
  } else {
    store_element(dtype, address, bits);
  }
}

void store_element(tn_dtype dtype, std::byte* address, uint64_t value) {
  if (is_float(dtype)) {
    store_element(dtype, address, to_real(dtype, value));
  } else if (dtype == TN_BOOL) {
    write(address, value != 0);
  } else {
    // Hosts are little-endian, so the first bytes are the wrapped value.
    std::memcpy(address, &value, element_size(dtype));
  }
}

}  // namespace tenon::reference
