// The exponential and the activations built on it, on vectors. Each keeps its relative accuracy
// over the whole range of f32 and propagates NaN. The polynomials are minimax fits of the relative
// error.
#pragma once

#include "kernels/cpu/vector.h"

namespace tenon::cpu::TENON_ISA {

// The coefficients start with the constant one.
template <typename... Rest>
TENON_INLINE Floats polynomial(Floats x, float first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat(first);
  } else {
    return polynomial(x, rest...) * x + first;
  }
}

// Adding this to a small float rounds it to an integer, which the low bits of the sum then hold.
constexpr float rounding_shift = 0x1.8p23F;

// x times 2^exponent, for a whole exponent within twice the range of f32.
TENON_INLINE Floats scale_by_power_of_two(Floats x, Floats exponent) {
#ifdef __AVX512F__
  return _mm512_maskz_scalef_ps(0xFFFF, x, exponent);
#else
  const auto factor = [](Words power) { return bits_as<Floats>((power + 127) << 23); };
  const Words whole =
      bits_as<Words>(exponent + rounding_shift) - bits_as<Words>(splat(rounding_shift));
  const auto half = bits_as<Words>(bits_as<Integers>(whole) >> 1);
  return x * factor(half) * factor(whole - half);
#endif
}

// exp(x) as (1 + fraction) times 2^exponent.
struct Exponential {
  Floats fraction;
  Floats exponent;
};

// The argument is x + correction, so that it can have more bits than f32.
TENON_INLINE Exponential split_exponential(Floats x, Floats correction = -Floats{}) {
  constexpr float log2_e = 1.44269504F;
  constexpr float ln2_high = 0.693359375F;  // short, so that its multiples are exact
  constexpr float ln2_low = -2.12194440e-4F;
  const Floats exponent = ((x + correction) * log2_e + rounding_shift) - rounding_shift;
  const Floats rest = ((x - exponent * ln2_high) + correction) - exponent * ln2_low;
  const Floats curve =
      polynomial(rest, 0.49999997F, 0.166665435F, 0.0416672006F, 0.00836654287F, 0.00138824887F);
  return {rest * rest * curve + rest, exponent};
}

// For a magnitude of at most 170.
TENON_INLINE Floats exp_in_range(Floats x, Floats correction = -Floats{}) {
  const Exponential parts = split_exponential(x, correction);
  return scale_by_power_of_two(parts.fraction + 1, parts.exponent);
}

inline Floats exp(Floats x) {
  constexpr float overflows = 89;
  constexpr float underflows = -105;
  return exp_in_range(at_least(at_most(x, splat(overflows)), splat(underflows)));
}

// With e = exp(2x) - 1, which is accurate near zero, tanh(x) = e / (e + 2).
inline Floats tanh(Floats x) {
  constexpr float rounds_to_one = 10;
  const Exponential parts = split_exponential(2 * at_most(magnitude(x), splat(rounds_to_one)));
  const Floats power = scale_by_power_of_two(splat(1), parts.exponent);
  const Floats growth = power * parts.fraction + (power - 1);
  return with_sign_of(magnitude(growth / (growth + 2)), x);
}

inline Floats sigmoid(Floats x) {
  const Floats tail = exp(-magnitude(x));
  return (x >= 0 ? splat(1) : tail) / (1 + tail);
}

inline Floats silu(Floats x) {
  return x * sigmoid(x);
}

// (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel. These are the coefficients of 2u.
constexpr float gelu_linear = 1.59576912F;   // 2 sqrt(2 / pi)
constexpr float gelu_cubic = 0.0713548163F;  // 0.044715 times that

inline Floats gelu_tanh(Floats x) {
  return x * sigmoid(x * (x * x * gelu_cubic + gelu_linear));
}

// The standard normal distribution at x.
struct Normal {
  Floats bell;  // exp(-x^2 / 2)
  Floats probability;
};

// Its tail beyond z is the bell times a smooth function of 1 / (4 + z).
TENON_INLINE Normal normal_at(Floats x) {
  constexpr float tail_underflows = 14.5F;
  constexpr uint32_t leading_12_bits = 0xFFFFF000;
  const Floats z = at_most(magnitude(x), splat(tail_underflows));
  const auto head = bits_as<Floats>(bits_as<Words>(z) & leading_12_bits);  // its square is exact
  const Floats bell = exp_in_range(-0.5F * head * head, 0.5F * (head - z) * (head + z));
  const Floats t = 4 / (4 + z);
  const Floats tail =
      bell *
      (t * polynomial(t, 0.0997463241F, 0.0995214954F, 0.0952875614F, 0.0730141476F, 0.0838474184F,
                      0.0177416857F, 0.0226026569F, 0.0558855608F, -0.0645397156F, 0.0168928672F));
  return {bell, x < 0 ? tail : 1 - tail};
}

inline Floats gelu(Floats x) {
  return x * normal_at(x).probability;
}

}  // namespace tenon::cpu::TENON_ISA
