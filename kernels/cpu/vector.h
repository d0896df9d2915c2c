// Vectors of the width of the instruction set being compiled for, which TENON_ISA names.
//
// Everything built on this header lives in that set's namespace and calls no inline function or
// template from outside it, the standard library's included. The linker keeps only one copy of such
// a function, and it might be the one that this processor cannot run.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#if defined(__AVX2__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

// For the helpers of inner loops, whose vectors must stay in registers.
#define TENON_INLINE [[gnu::always_inline]] inline
// For loops of a constant length over arrays of vectors, for the same reason.
#define TENON_UNROLL _Pragma("GCC unroll 32")

namespace tenon::cpu::TENON_ISA {

#if defined(__AVX512F__)
constexpr int64_t lanes = 16;
constexpr int64_t registers = 32;
#elif defined(__AVX2__)
constexpr int64_t lanes = 8;
constexpr int64_t registers = 16;
#elif defined(__aarch64__)
constexpr int64_t lanes = 4;
constexpr int64_t registers = 32;
#else
constexpr int64_t lanes = 4;
constexpr int64_t registers = 16;
#endif

constexpr int64_t panel_vectors = 2;
constexpr int64_t panel_width = panel_vectors * lanes;
constexpr int64_t cache_line = 64;
constexpr float infinity = __builtin_inff();

using Floats = float __attribute__((vector_size(4 * lanes)));
using Integers = int32_t __attribute__((vector_size(4 * lanes)));
using Words = uint32_t __attribute__((vector_size(4 * lanes)));
using HalfWords = uint16_t __attribute__((vector_size(2 * lanes)));
using Bytes = uint8_t __attribute__((vector_size(lanes)));
using LaneIndices = std::make_index_sequence<lanes>;

template <typename To, typename From>
TENON_INLINE To bits_as(From from) {
  return __builtin_bit_cast(To, from);
}

TENON_INLINE int64_t lesser(int64_t a, int64_t b) {
  return a < b ? a : b;
}

TENON_INLINE Floats splat(float value) {
  return value - Floats{};
}

// Hides where an address or an offset comes from. Otherwise GCC derives many more from it, and
// spends instructions or registers on each.
template <typename Value>
TENON_INLINE Value opaque(Value value) {
  asm("" : "+r"(value));
  return value;
}

// sum += a * b, in the sum's own register, which GCC would often copy.
TENON_INLINE void add_product(Floats& sum, Floats a, Floats b) {
#ifdef __FMA__
  asm("vfmadd231ps %2, %1, %0" : "+v"(sum) : "v"(a), "v"(b));
#else
  sum += a * b;
#endif
}

// These two give `x` if either is NaN.
TENON_INLINE Floats at_least(Floats x, Floats bound) {
  return bound > x ? bound : x;
}

TENON_INLINE Floats at_most(Floats x, Floats bound) {
  return bound < x ? bound : x;
}

constexpr uint32_t sign_bit = 0x80000000;

TENON_INLINE Floats magnitude(Floats x) {
  return bits_as<Floats>(bits_as<Words>(x) & ~sign_bit);
}

inline Floats square_root(Floats x) {
#if defined(__AVX512F__)
  return _mm512_maskz_sqrt_ps(0xFFFF, x);
#elif defined(__AVX2__)
  return _mm256_sqrt_ps(x);
#elif defined(__aarch64__)
  return vsqrtq_f32(x);
#else
  TENON_UNROLL
  for (int64_t lane = 0; lane < lanes; ++lane) {
    x[lane] = __builtin_sqrtf(x[lane]);
  }
  return x;
#endif
}

// `x` must have a clear sign bit.
TENON_INLINE Floats with_sign_of(Floats x, Floats sign) {
  return bits_as<Floats>(bits_as<Words>(x) | (bits_as<Words>(sign) & sign_bit));
}

// ---- Memory. A `count` is from 1 to `lanes`, and the lanes past it are read as zero. ----

template <typename Vector>
TENON_INLINE Vector load_lanes(const void* source, int64_t count) {
  Vector vector{};
  if (count == lanes) {
    __builtin_memcpy(&vector, source, sizeof(vector));
    return vector;
  }
#ifdef __AVX512F__
  const __mmask16 mask = (1U << count) - 1;
  if constexpr (sizeof(Vector) == sizeof(Words)) {
    return bits_as<Vector>(_mm512_maskz_loadu_epi32(mask, source));
  } else if constexpr (sizeof(Vector) == sizeof(HalfWords)) {
    return bits_as<Vector>(_mm256_maskz_loadu_epi16(mask, source));
  }
#endif
  Vector partial{};
  __builtin_memcpy(&partial, source, count * sizeof(vector[0]));
  return partial;
}

template <typename Vector>
TENON_INLINE void store_lanes(void* target, Vector vector, int64_t count) {
  if (count == lanes) {
    __builtin_memcpy(target, &vector, sizeof(vector));
    return;
  }
#ifdef __AVX512F__
  const __mmask16 mask = (1U << count) - 1;
  if constexpr (sizeof(Vector) == sizeof(Words)) {
    _mm512_mask_storeu_epi32(target, mask, bits_as<__m512i>(vector));
  } else {
    _mm256_mask_storeu_epi16(target, mask, bits_as<__m256i>(vector));
  }
#else
  const Vector partial = vector;
  __builtin_memcpy(target, &partial, count * sizeof(vector[0]));
#endif
}

TENON_INLINE Floats load(const float* source, int64_t count = lanes) {
  return load_lanes<Floats>(source, count);
}

TENON_INLINE void store(float* target, Floats vector, int64_t count = lanes) {
  store_lanes(target, vector, count);
}

// Calls body(first, count) for each vector of a row. `count` is a constant in all but the tail.
template <typename Body>
TENON_INLINE void for_each_vector(int64_t length, Body body) {
  int64_t first = 0;
  for (; first + lanes <= length; first += lanes) {
    body(first, lanes);
  }
  if (first < length) {
    body(first, length - first);
  }
}

// ---- Across lanes ----

template <size_t... Lane>
TENON_INLINE Integers lane_numbers(std::index_sequence<Lane...> /*lanes*/) {
  return Integers{Lane...};
}

// The first `count` lanes of x, then those of `filler`.
TENON_INLINE Floats first_lanes(Floats x, int64_t count, Floats filler) {
  if (count == lanes) {
    return x;
  }
  return lane_numbers(LaneIndices{}) < static_cast<int32_t>(count) ? x : filler;
}

template <size_t Distance, size_t... Lane>
TENON_INLINE Floats exchange(Floats x, std::index_sequence<Lane...> /*lanes*/) {
  return __builtin_shufflevector(x, x, (Lane ^ Distance)...);
}

// Swaps each lane with the one `Distance` away, a power of two.
template <size_t Distance>
TENON_INLINE Floats exchange(Floats x) {
  return exchange<Distance>(x, LaneIndices{});
}

template <size_t First, size_t... Lane>
TENON_INLINE Floats interleave(Floats a, Floats b, std::index_sequence<Lane...> /*lanes*/) {
  return __builtin_shufflevector(a, b, (First + Lane / 2 + Lane % 2 * lanes)...);
}

// a[First], b[First], a[First + 1], b[First + 1] and so on.
template <size_t First>
TENON_INLINE Floats interleave(Floats a, Floats b) {
  return interleave<First>(a, b, LaneIndices{});
}

// Each round of perfect shuffles moves one bit of the row number into the lane number.
TENON_INLINE void transpose(Floats (&square)[lanes]) {
  TENON_UNROLL
  for (int64_t moved = 1; moved < lanes; moved *= 2) {
    Floats shuffled[lanes];
    TENON_UNROLL
    for (int64_t row = 0; row < lanes / 2; ++row) {
      shuffled[2 * row] = interleave<0>(square[row], square[row + lanes / 2]);
      shuffled[2 * row + 1] = interleave<lanes / 2>(square[row], square[row + lanes / 2]);
    }
    TENON_UNROLL
    for (int64_t row = 0; row < lanes; ++row) {
      square[row] = shuffled[row];
    }
  }
}

// Leaves in each lane the sum of those whose numbers equal its own modulo `Period`.
template <size_t Period = 1, size_t Distance = lanes / 2>
TENON_INLINE Floats sum_lanes(Floats x) {
  if constexpr (Distance < Period) {
    return x;
  } else {
    return sum_lanes<Period, Distance / 2>(x + exchange<Distance>(x));
  }
}

// Leaves the greatest in every lane. There must be no NaN.
template <size_t Distance = lanes / 2>
TENON_INLINE Floats greatest_lane(Floats x) {
  if constexpr (Distance == 0) {
    return x;
  } else {
    return greatest_lane<Distance / 2>(at_least(x, exchange<Distance>(x)));
  }
}

}  // namespace tenon::cpu::TENON_ISA
