// The rest of the elementwise operators, and reductions of a row.
#include "kernels/cpu/formats.h"
#include "kernels/cpu/functions.h"
#include "kernels/cpu/loops.h"
#include "kernels/cpu/tile_kernels.h"

namespace tenon::cpu::TENON_ISA {
namespace {

Floats truth(Integers mask) {
  return mask != 0 ? splat(1) : Floats{};
}

Floats negative(Floats x) {
  return -x;
}

Floats absolute(Floats x) {
  return magnitude(x);
}

Floats sign(Floats x) {
  return magnitude(x) > 0 ? with_sign_of(splat(1), x) : x;
}

// From 2^23 on every float is whole, so the sum is rounded to a whole number, with ties to even.
Floats nearest_whole(Floats x) {
  constexpr float all_whole = 0x1p23F;
  const Floats size = magnitude(x);
  return size < all_whole ? with_sign_of((size + all_whole) - all_whole, x) : x;
}

Floats round_down(Floats x) {
  const Floats nearest = nearest_whole(x);
  return nearest > x ? nearest - 1 : nearest;
}

Floats round_up(Floats x) {
  return -round_down(-x);
}

Floats inverse_square_root(Floats x) {
  return 1 / square_root(x);
}

Floats exp_minus_one(Floats x) {
  constexpr float one_is_lost = 20;  // beside the exponential, or the exponential beside it
  const Exponential parts =
      split_exponential(at_least(at_most(x, splat(one_is_lost)), splat(-one_is_lost)));
  const Floats power = scale_by_power_of_two(splat(1), parts.exponent);
  return x > one_is_lost ? exp(x) : power * parts.fraction + (power - 1);
}

// x is 2^exponent times 1 + f, which is within a factor of sqrt(2) of 1. With s = f / (2 + f),
// log(1 + f) is the series of 2 atanh(s), whose first term 2s is f - s f.
Floats logarithm(Floats x) {
  constexpr float least_normal = 0x1p-126F;
  constexpr int mantissa_bits = 23;
  constexpr uint32_t root_of_half = 0x3F3504F3;
  constexpr float ln2_high = 0.693359375F;  // short, so that its multiples are exact
  constexpr float ln2_low = -2.12194440e-4F;
  const auto bits = bits_as<Words>(x < least_normal ? x * 0x1p23F : x);
  const Integers whole = bits_as<Integers>(bits - root_of_half) >> mantissa_bits;
  const Floats f = bits_as<Floats>(bits - (bits_as<Words>(whole) << mantissa_bits)) - 1;
  const Floats exponent =
      __builtin_convertvector(x < least_normal ? whole - mantissa_bits : whole, Floats);
  const Floats s = f / (2 + f);
  const Floats series = s * s * polynomial(s * s, 2.F / 3, 2.F / 5, 2.F / 7, 2.F / 9);
  const Floats result = exponent * ln2_high + (f - (s * (f - series) - exponent * ln2_low));
  const Floats below_range = x == 0 ? splat(-infinity) : splat(__builtin_nanf(""));
  return x > 0 ? (x < infinity ? result : x) : below_range;
}

// The second term restores what the sum has rounded away.
Floats logarithm_of_one_plus(Floats x) {
  const Floats sum = 1 + x;
  const Floats lost = x - (sum - 1);
  return logarithm(sum) + (magnitude(lost) > 0 ? lost / sum : Floats{});
}

// The polynomials are minimax fits: of erf(z) / z up to 1, and of log(1 - erf(z)) from there.
Floats error_function(Floats x) {
  constexpr float rounds_to_one = 4;
  const Floats z = at_most(magnitude(x), splat(rounds_to_one));
  const Floats near = z * polynomial(z * z, 1.12837911F, -0.37612325F, 0.11280179F, -0.0267112814F,
                                     0.00491751079F, -0.000563123554F);
  const Floats far = 1 - exp_in_range(polynomial(z - 1, -1.84960568F, -2.63895631F, -0.843251228F,
                                                 -0.0409417376F, 0.00891759153F, -0.00110537617F));
  return with_sign_of(z >= 1 ? far : near, x);
}

Floats is_nan(Floats x) {
  return truth(~(magnitude(x) <= infinity));
}

Floats is_nonzero(Floats x) {
  return truth(x != 0);
}

template <typename Format>
Floats rounded(Floats x) {
  typename Format::Element stored[lanes];
  Format::store(stored, x);
  return Format::load(stored);
}

void to_bool(const void* x, void* result, int64_t length) {
  const auto* source = static_cast<const float*>(x);
  auto* target = static_cast<uint8_t*>(result);
  for_each_vector(length, [&](int64_t first, int64_t count) {
    const Bytes bytes = __builtin_convertvector((load(source + first, count) != 0) & 1, Bytes);
    __builtin_memcpy(target + first, &bytes, count);
  });
}

Floats divide(Floats a, Floats b) {
  return a / b;
}

Floats maximum(Floats a, Floats b) {
  return magnitude(b) <= infinity ? at_least(a, b) : b;
}

Floats minimum(Floats a, Floats b) {
  return magnitude(b) <= infinity ? at_most(a, b) : b;
}

Floats equal(Floats a, Floats b) {
  return truth(a == b);
}

Floats not_equal(Floats a, Floats b) {
  return truth(a != b);
}

Floats less(Floats a, Floats b) {
  return truth(a < b);
}

Floats less_equal(Floats a, Floats b) {
  return truth(a <= b);
}

Floats greater(Floats a, Floats b) {
  return less(b, a);
}

Floats greater_equal(Floats a, Floats b) {
  return less_equal(b, a);
}

template <float (*Function)(float, float)>
void zip_scalars(const float* a, int64_t a_step, const float* b, int64_t b_step, float* result,
                 int64_t length) {
  for (int64_t index = 0; index < length; ++index) {
    result[index] = Function(a[index * a_step], b[index * b_step]);
  }
}

float truncated_remainder(float a, float b) {
  return __builtin_fmodf(a, b);
}

float floored_remainder(float a, float b) {
  const float rest = truncated_remainder(a, b);
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

// These two give 1 with any NaN, but the C library makes an exception for a signalling one.
float any_power(float base, float exponent) {
  return base == 1 || exponent == 0 ? 1 : __builtin_powf(base, exponent);
}

Floats square(Floats base, Floats /*two*/) {
  return base * base;
}

Floats cube(Floats base, Floats /*three*/) {
  return base * base * base;
}

// Nearly every power in a model is one of these two.
void power(const float* a, int64_t a_step, const float* b, int64_t b_step, float* result,
           int64_t length) {
  ZipKernel kernel = zip_scalars<any_power>;
  if (b_step == 0 && (*b == 2 || *b == 3)) {
    kernel = *b == 2 ? zip<square> : zip<cube>;
  }
  kernel(a, a_step, b, b_step, result, length);
}

template <Floats (*Function)(Floats, Floats, Floats)>
[[gnu::flatten]] void zip_three(Run a, Run b, Run c, float* result, int64_t length) {
  for_each_vector(length, [&](int64_t first, int64_t count) {
    const auto next = [&](Run run) {
      return run.step == 0 ? splat(*run.values) : load(run.values + first, count);
    };
    store(result + first, Function(next(a), next(b), next(c)), count);
  });
}

Floats select(Floats condition, Floats a, Floats b) {
  return condition != 0 ? a : b;
}

Floats clamp(Floats x, Floats low, Floats high) {
  return minimum(maximum(x, low), high);
}

template <Floats (*Combine)(Floats, Floats), size_t Distance = lanes / 2>
TENON_INLINE float fold_lanes(Floats x) {
  if constexpr (Distance == 0) {
    return x[0];
  } else {
    return fold_lanes<Combine, Distance / 2>(Combine(x, exchange<Distance>(x)));
  }
}

template <Floats (*Combine)(Floats, Floats)>
[[gnu::flatten]] float fold(const float* x, int64_t length, float identity) {
  constexpr int64_t chains = 4;  // which hide the latency of an addition
  constexpr int64_t shortest_for_vectors = 8;
  const Floats filler = splat(identity);
  if (length < shortest_for_vectors) {
    Floats total = filler;
    for (int64_t index = 0; index < length; ++index) {
      total = Combine(total, splat(x[index]));
    }
    return total[0];
  }
  Floats totals[chains] = {filler, filler, filler, filler};
  for (; length >= chains * lanes; length -= chains * lanes, x += chains * lanes) {
    TENON_UNROLL
    for (int64_t chain = 0; chain < chains; ++chain) {
      totals[chain] = Combine(totals[chain], load(x + chain * lanes));
    }
  }
  Floats total = Combine(Combine(totals[0], totals[1]), Combine(totals[2], totals[3]));
  for_each_vector(length, [&](int64_t first, int64_t count) {
    total = Combine(total, first_lanes(load(x + first, count), count, filler));
  });
  return fold_lanes<Combine>(total);
}

Floats add(Floats a, Floats b) {
  return a + b;
}

// Stretches are summed in f32 and their sums in f64, so the error does not grow with the row.
double sum(const float* x, int64_t length) {
  constexpr int64_t stretch = 64 * lanes;
  double total = 0;
  for (int64_t first = 0; first < length; first += stretch) {
    total += fold<add>(x + first, lesser(stretch, length - first), 0);
  }
  return total;
}

double mean(const float* x, int64_t length) {
  return sum(x, length) / static_cast<double>(length);
}

double greatest(const float* x, int64_t length) {
  return fold<maximum>(x, length, -infinity);
}

double least(const float* x, int64_t length) {
  return fold<minimum>(x, length, infinity);
}

}  // namespace

extern constexpr TileKernels tile_kernels{
    .neg = map<negative>,
    .abs = map<absolute>,
    .sign = map<sign>,
    .floor = map<round_down>,
    .ceil = map<round_up>,
    .round = map<nearest_whole>,
    .sqrt = map<square_root>,
    .rsqrt = map<inverse_square_root>,
    .expm1 = map<exp_minus_one>,
    .log = map<logarithm>,
    .log1p = map<logarithm_of_one_plus>,
    .erf = map<error_function>,
    .is_nan = map<is_nan>,
    .is_nonzero = map<is_nonzero>,
    .round_to = {map<rounded<F32>>, map<rounded<F16>>, map<rounded<BF16>>},
    .to_bool = to_bool,
    .div = zip<divide>,
    .remainder = zip_scalars<truncated_remainder>,
    .remainder_floor = zip_scalars<floored_remainder>,
    .pow = power,
    .maximum = zip<maximum>,
    .minimum = zip<minimum>,
    .equal = zip<equal>,
    .not_equal = zip<not_equal>,
    .less = zip<less>,
    .less_equal = zip<less_equal>,
    .greater = zip<greater>,
    .greater_equal = zip<greater_equal>,
    .select = zip_three<select>,
    .clamp = zip_three<clamp>,
    .sum = sum,
    .mean = mean,
    .greatest = greatest,
    .least = least,
};

}  // namespace tenon::cpu::TENON_ISA
