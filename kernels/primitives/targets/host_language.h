// The part of a target header that is the same wherever the host's C++ compiler builds the kernels
// ahead of time. A block is one thread, and its loops are left for the compiler to vectorise.
#pragma once

#include <math.h>  // NOLINT(modernize-deprecated-headers): kernels call the overloads unqualified
#include <tenon/types.h>

#include <bit>
#include <cstdint>

#include "kernels/primitives/built_kernel.h"

using tn_u8 = uint8_t;
using tn_u16 = uint16_t;
using tn_u32 = uint32_t;
using tn_u64 = uint64_t;
using tn_i64 = int64_t;

#define TN_THREADS 1
#define TN_LOCAL
#define TN_MAY_ALIAS __attribute__((may_alias))
#define TN_UNROLL _Pragma("GCC unroll 8")
#define TN_FUNCTION static inline __attribute__((always_inline, unused))
#define TN_ROUTINE static __attribute__((noinline, unused))

// GCC vectorises a short loop only while it is still a loop.
#ifndef __clang__
#define TN_INDEPENDENT _Pragma("GCC ivdep")
#define TN_VECTOR
#endif

TN_FUNCTION tn_u32 tn_f32_to_bits(float value) {
  return std::bit_cast<tn_u32>(value);
}

TN_FUNCTION float tn_f32_from_bits(tn_u32 value) {
  return std::bit_cast<float>(value);
}

TN_FUNCTION tn_u64 tn_f64_to_bits(double value) {
  return std::bit_cast<tn_u64>(value);
}

TN_FUNCTION double tn_f64_from_bits(tn_u64 value) {
  return std::bit_cast<double>(value);
}

#define TN_KERNEL(function, Arguments, Scratch)                             \
  constexpr tenon::kernels::BuiltKernel built_kernel{                       \
      [](const tn_context& context, const void* arguments, void* scratch) { \
        function(&context, static_cast<const Arguments*>(arguments),        \
                 static_cast<Scratch*>(scratch));                           \
      },                                                                    \
      sizeof(Arguments), sizeof(Scratch)};
