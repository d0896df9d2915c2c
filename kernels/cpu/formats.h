// The ways in which the lanes of a vector of f32 may be stored. Each has an `Element`, a `load`
// and, if results can take that form, a `store` that rounds to nearest with ties to even.
#pragma once

#include "kernels/cpu/vector.h"

namespace tenon::cpu::TENON_ISA {

// Compilers split a generic widening into halves, which would slow the bandwidth-bound kernels.
TENON_INLINE Words zero_extend(HalfWords x) {
#if defined(__AVX512F__)
  return bits_as<Words>(_mm512_maskz_cvtepu16_epi32(0xFFFF, bits_as<__m256i>(x)));
#elif defined(__AVX2__)
  return bits_as<Words>(_mm256_cvtepu16_epi32(bits_as<__m128i>(x)));
#elif defined(__aarch64__)
  return bits_as<Words>(vmovl_u16(bits_as<uint16x4_t>(x)));
#else
  return __builtin_convertvector(x, Words);
#endif
}

TENON_INLINE HalfWords low_halves(Words x) {
  return __builtin_convertvector(x, HalfWords);
}

#if defined(__AVX512F__)

TENON_INLINE Floats from_f16(HalfWords x) {
  return _mm512_maskz_cvtph_ps(0xFFFF, bits_as<__m256i>(x));
}

TENON_INLINE HalfWords to_f16(Floats x) {
  return bits_as<HalfWords>(_mm512_maskz_cvtps_ph(0xFFFF, x, _MM_FROUND_TO_NEAREST_INT));
}

#elif defined(__AVX2__)

TENON_INLINE Floats from_f16(HalfWords x) {
  return _mm256_cvtph_ps(bits_as<__m128i>(x));
}

TENON_INLINE HalfWords to_f16(Floats x) {
  return bits_as<HalfWords>(_mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT));
}

#elif defined(__aarch64__)

TENON_INLINE Floats from_f16(HalfWords x) {
  return bits_as<Floats>(vcvt_f32_f16(bits_as<float16x4_t>(x)));
}

TENON_INLINE HalfWords to_f16(Floats x) {
  return bits_as<HalfWords>(vcvt_f16_f32(bits_as<float32x4_t>(x)));
}

#else

constexpr int32_t f16_dropped_bits = 13;
constexpr int32_t f16_bias_difference = (127 - 15) << 23;
constexpr int32_t f16_infinity = 0x7C00;
constexpr int32_t f16_quiet_nan = 0x7E00;
constexpr int32_t f16_least_normal = 0x0400;

TENON_INLINE Floats from_f16(HalfWords x) {
  const Words bits = zero_extend(x);
  const auto size = bits_as<Integers>(bits & 0x7FFF);
  const Integers normal = (size << f16_dropped_bits) + f16_bias_difference;
  const Integers large = size >= f16_infinity ? normal + f16_bias_difference : normal;
  const Floats subnormal = __builtin_convertvector(size, Floats) * 0x1p-24F;
  return with_sign_of(size < f16_least_normal ? subnormal : bits_as<Floats>(large),
                      bits_as<Floats>(bits << 16));
}

TENON_INLINE HalfWords to_f16(Floats x) {
  const Floats size = at_most(magnitude(x), splat(0x1p16F));  // which rounds to infinity
  const auto bits = bits_as<Words>(size);
  const Words below_half = ((bits >> f16_dropped_bits) & 1) + ((1 << (f16_dropped_bits - 1)) - 1);
  const Words normal = (bits - f16_bias_difference + below_half) >> f16_dropped_bits;
  // The last place of 0.5 is that of a subnormal f16, so the addition does the rounding.
  const Words subnormal = bits_as<Words>(size + 0.5F) - bits_as<Words>(splat(0.5F));
  const Words large = size >= 0x1p-14F ? normal : Words{} + f16_quiet_nan;
  return low_halves((size < 0x1p-14F ? subnormal : large) | ((bits_as<Words>(x) & sign_bit) >> 16));
}

#endif

struct F32 {
  using Element = float;

  TENON_INLINE static Floats load(const Element* source, int64_t count = lanes) {
    return load_lanes<Floats>(source, count);
  }

  TENON_INLINE static void store(Element* target, Floats x, int64_t count = lanes) {
    store_lanes(target, x, count);
  }
};

struct F16 {
  using Element = uint16_t;

  TENON_INLINE static Floats load(const Element* source, int64_t count = lanes) {
    return from_f16(load_lanes<HalfWords>(source, count));
  }

  TENON_INLINE static void store(Element* target, Floats x, int64_t count = lanes) {
    store_lanes(target, to_f16(x), count);
  }
};

struct BF16 {
  using Element = uint16_t;

  TENON_INLINE static Floats load(const Element* source, int64_t count = lanes) {
    return bits_as<Floats>(zero_extend(load_lanes<HalfWords>(source, count)) << 16);
  }

  TENON_INLINE static void store(Element* target, Floats x, int64_t count = lanes) {
    constexpr uint32_t quiet_bit = 0x00400000;
    const auto bits = bits_as<Words>(x);
    const Words rounded = bits + 0x7FFF + ((bits >> 16) & 1);
    // Rounding could carry a NaN into infinity or zero.
    const Words result = magnitude(x) <= infinity ? rounded : bits | quiet_bit;
    store_lanes(target, low_halves(result >> 16), count);
  }
};

// Any 16 bits, carried unchanged from a load to a store.
struct Raw16 {
  using Element = uint16_t;

  TENON_INLINE static Floats load(const Element* source, int64_t count = lanes) {
    return bits_as<Floats>(zero_extend(load_lanes<HalfWords>(source, count)));
  }

  TENON_INLINE static void store(Element* target, Floats x, int64_t count = lanes) {
    store_lanes(target, low_halves(bits_as<Words>(x)), count);
  }
};

struct Bool {
  using Element = uint8_t;

  TENON_INLINE static Floats load(const Element* source, int64_t count = lanes) {
    const Words words =
        zero_extend(__builtin_convertvector(load_lanes<Bytes>(source, count), HalfWords));
    return __builtin_convertvector(bits_as<Integers>(words), Floats);
  }
};

struct I32 {
  using Element = int32_t;

  TENON_INLINE static Floats load(const Element* source, int64_t count = lanes) {
    return __builtin_convertvector(load_lanes<Integers>(source, count), Floats);
  }
};

}  // namespace tenon::cpu::TENON_ISA
