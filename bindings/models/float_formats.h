// f16 and bf16 on the host. Narrowing rounds to nearest even, overflows to infinity and keeps NaN.
#pragma once

#include <bit>
#include <cstdint>

namespace tenon::models {

inline float from_bf16(uint16_t bits) {
  return std::bit_cast<float>(uint32_t{bits} << 16);
}

inline uint16_t to_bf16(float value) {
  const auto bits = std::bit_cast<uint32_t>(value);
  if ((bits & 0x7FFFFFFFU) > 0x7F800000U) {
    return static_cast<uint16_t>((bits >> 16) | 0x40U);
  }
  return static_cast<uint16_t>((bits + 0x7FFFU + ((bits >> 16) & 1U)) >> 16);
}

// The exponent biases of f32 and f16 differ by this, in the place of f32's exponent.
inline constexpr uint32_t f16_rebias = (127U - 15U) << 23;

inline float from_f16(uint16_t bits) {
  const uint32_t sign = (bits & 0x8000U) << 16;
  const uint32_t magnitude = bits & 0x7FFFU;
  uint32_t widened = (magnitude << 13) + f16_rebias;
  if (magnitude >= 0x7C00U) {
    widened |= 0x7F800000U;
  } else if (magnitude < 0x400U) {
    widened = std::bit_cast<uint32_t>(static_cast<float>(magnitude) * 0x1p-24F);
  }
  return std::bit_cast<float>(sign | widened);
}

inline uint16_t to_f16(float value) {
  const uint32_t sign = (std::bit_cast<uint32_t>(value) >> 16) & 0x8000U;
  const uint32_t magnitude = std::bit_cast<uint32_t>(value) & 0x7FFFFFFFU;
  uint32_t narrowed = 0;
  if (magnitude > 0x7F800000U) {
    narrowed = 0x7E00U;
  } else if (magnitude >= std::bit_cast<uint32_t>(0x1p16F)) {
    narrowed = 0x7C00U;
  } else if (magnitude < std::bit_cast<uint32_t>(0x1p-14F)) {
    // Floats next to one half are 2^-24 apart, as f16's subnormals are, so the addition rounds.
    narrowed = std::bit_cast<uint32_t>(std::bit_cast<float>(magnitude) + 0.5F) -
               std::bit_cast<uint32_t>(0.5F);
  } else {
    narrowed = (magnitude - f16_rebias + 0xFFFU + ((magnitude >> 13) & 1U)) >> 13;
  }
  return static_cast<uint16_t>(sign | narrowed);
}

}  // namespace tenon::models
