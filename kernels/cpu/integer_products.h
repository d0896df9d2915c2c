// How each instruction set multiplies words of 4- or 8-bit weights by rounded elements of x.
//
// x is rounded to at most `greatest`. A word of weights has a `low` and a `high` part, each of
// which `add_products` multiplies by a word of x. A group's correction enters its sums in `start`
// or in `total`, whichever costs less.
#pragma once

#include "kernels/cpu/vector.h"

namespace tenon::cpu::TENON_ISA {

using Shorts = int16_t __attribute__((vector_size(4 * lanes)));
using UnsignedShorts = uint16_t __attribute__((vector_size(4 * lanes)));

// Adds the products of neighbouring elements.
TENON_INLINE Integers multiply_pairs(Shorts a, Shorts b) {
#if defined(__AVX512F__)
  return bits_as<Integers>(_mm512_madd_epi16(bits_as<__m512i>(a), bits_as<__m512i>(b)));
#elif defined(__AVX2__)
  return bits_as<Integers>(_mm256_madd_epi16(bits_as<__m256i>(a), bits_as<__m256i>(b)));
#elif defined(__SSE2__)
  return __builtin_ia32_pmaddwd128(a, b);
#else
  const auto low = [](Shorts x) { return bits_as<Integers>(bits_as<Words>(x) << 16) >> 16; };
  return low(a) * low(b) + (bits_as<Integers>(a) >> 16) * (bits_as<Integers>(b) >> 16);
#endif
}

// The same for the unsigned bytes of `a`, which are below 16, and the signed ones of `b`.
TENON_INLINE Shorts multiply_byte_pairs(Words a, Words b) {
#if defined(__AVX512F__)
  return bits_as<Shorts>(_mm512_maddubs_epi16(bits_as<__m512i>(a), bits_as<__m512i>(b)));
#elif defined(__AVX2__)
  return bits_as<Shorts>(_mm256_maddubs_epi16(bits_as<__m256i>(a), bits_as<__m256i>(b)));
#else
  const Shorts low = bits_as<Shorts>(bits_as<UnsignedShorts>(b) << 8) >> 8;
  return (bits_as<Shorts>(a) & 0xFF) * low + (bits_as<Shorts>(a) >> 8) * (bits_as<Shorts>(b) >> 8);
#endif
}

// The empty statement keeps the compiler from regrouping a whole group's sums, which would spill.
template <typename Sums>
TENON_INLINE void add_in_order(Sums& sums, Sums terms) {
  sums += terms;
#ifdef __x86_64__
  asm("" : "+v"(sums));
#endif
}

struct FourBits {
  static constexpr int64_t bits = 4;
  static constexpr float greatest = 127;
  using Rounded = int8_t __attribute__((vector_size(lanes)));

  TENON_INLINE static Words low(Words word) { return word & 0x0F0F0F0F; }
  TENON_INLINE static Words high(Words word) { return low(word >> 4); }

#ifdef __AVX512VNNI__
  using Sums = Integers;

  TENON_INLINE static Sums start(int32_t correction) { return Sums{} + correction; }
  TENON_INLINE static void add_products(Sums& sums, Words weights, Words x) {
    asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(weights), "v"(x));
  }
  TENON_INLINE static Integers total(Sums sums, int32_t /*correction*/) { return sums; }
#else
  // Each holds 16 products of a group, which come to 30,480 at most.
  using Sums = Shorts;

  TENON_INLINE static Sums start(int32_t /*correction*/) { return Sums{}; }
  TENON_INLINE static void add_products(Sums& sums, Words weights, Words x) {
    add_in_order(sums, multiply_byte_pairs(weights, x));
  }
  TENON_INLINE static Integers total(Sums sums, int32_t correction) {
    return multiply_pairs(sums, Shorts{} + 1) + correction;
  }
#endif
};

// x has 16 bits. With 8, its rounding would cost GPT-2 three times as much as that of the weights.
struct EightBits {
  static constexpr int64_t bits = 8;
  static constexpr float greatest = 32767;
  using Rounded = int16_t __attribute__((vector_size(2 * lanes)));
  using Sums = Integers;

  TENON_INLINE static Words low(Words word) { return word & 0x00FF00FF; }
  TENON_INLINE static Words high(Words word) {
    return bits_as<Words>(bits_as<UnsignedShorts>(word) >> 8);
  }
  TENON_INLINE static Sums start(int32_t correction) { return Sums{} + correction; }
  TENON_INLINE static void add_products(Sums& sums, Words weights, Words x) {
#ifdef __AVX512VNNI__
    asm("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(weights), "v"(x));
#else
    add_in_order(sums, multiply_pairs(bits_as<Shorts>(weights), bits_as<Shorts>(x)));
#endif
  }
  TENON_INLINE static Integers total(Sums sums, int32_t /*correction*/) { return sums; }
};

}  // namespace tenon::cpu::TENON_ISA
