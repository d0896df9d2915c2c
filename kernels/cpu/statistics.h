// Sums in f64, for the norms and their gradients.
#pragma once

#include "kernels/cpu/vector.h"

namespace tenon::cpu::TENON_ISA {

// The lanes of a Floats, in f64. Statistics are kept so, which lets no square overflow and no
// long sum drift.
class Doubles {
 public:
  Doubles() = default;

  TENON_INLINE explicit Doubles(Floats x) {
    const Whole whole = __builtin_convertvector(x, Whole);
    __builtin_memcpy(halves_, &whole, sizeof(whole));
  }

  TENON_INLINE void add(const Doubles& x) {
    halves_[0] += x.halves_[0];
    halves_[1] += x.halves_[1];
  }

  TENON_INLINE void subtract(const Doubles& x) {
    halves_[0] -= x.halves_[0];
    halves_[1] -= x.halves_[1];
  }

  TENON_INLINE void add_product(const Doubles& a, const Doubles& b) {
    halves_[0] += a.halves_[0] * b.halves_[0];
    halves_[1] += a.halves_[1] * b.halves_[1];
  }

  TENON_INLINE void add_squared_distance(const Doubles& x, double centre) {
    halves_[0] += (x.halves_[0] - centre) * (x.halves_[0] - centre);
    halves_[1] += (x.halves_[1] - centre) * (x.halves_[1] - centre);
  }

  TENON_INLINE Floats standardized(double centre, double scale) const {
    const Half results[] = {(halves_[0] - centre) * scale, (halves_[1] - centre) * scale};
    Whole whole;
    __builtin_memcpy(&whole, results, sizeof(whole));
    return __builtin_convertvector(whole, Floats);
  }

  TENON_INLINE double sum() const {
    const Half both = halves_[0] + halves_[1];
    double total = 0;
    TENON_UNROLL
    for (int64_t lane = 0; lane < lanes / 2; ++lane) {
      total += both[lane];
    }
    return total;
  }

  // Adds the first `count` lanes to as many numbers.
  TENON_INLINE void add_to(double* totals, int64_t count) const {
    double values[lanes];
    __builtin_memcpy(values, halves_, sizeof(values));
    for (int64_t lane = 0; lane < count; ++lane) {
      totals[lane] += values[lane];
    }
  }

 private:
  using Half = double __attribute__((vector_size(sizeof(Floats))));
  using Whole = double __attribute__((vector_size(2 * sizeof(Floats))));

  Half halves_[2] = {};
};

inline double mean(const float* x, int64_t length) {
  Doubles sums;
  for_each_vector(length,
                  [&](int64_t first, int64_t count) { sums.add(Doubles(load(x + first, count))); });
  return sums.sum() / static_cast<double>(length);
}

inline double mean_squared_distance(const float* x, int64_t length, double centre) {
  Doubles sums;
  int64_t index = 0;
  for (; index + lanes <= length; index += lanes) {
    sums.add_squared_distance(Doubles(load(x + index)), centre);
  }
  double total = sums.sum();
  for (; index < length; ++index) {
    total += (x[index] - centre) * (x[index] - centre);
  }
  return total / static_cast<double>(length);
}

}  // namespace tenon::cpu::TENON_ISA
