// The number types that operators compute in, and the formulas that several families share.
#pragma once

#include <cmath>
#include <limits>
#include <span>

#include "drivers/reference/element.h"

namespace tenon::reference {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

// Calls `body<Number>()` with the type that holds every value of `dtype`: double, int64_t or
// uint64_t.
template <typename Body>
void with_exact_type(tn_dtype dtype, Body body) {
  if (is_float(dtype)) {
    body.template operator()<double>();
  } else if (is_signed(dtype)) {
    body.template operator()<int64_t>();
  } else {
    body.template operator()<uint64_t>();
  }
}

// The same for sums and products. Every integer is a uint64_t, whose overflow is defined and leaves
// the right low bits.
template <typename Body>
void with_wrapping_type(tn_dtype dtype, Body body) {
  if (is_float(dtype)) {
    body.template operator()<double>();
  } else {
    body.template operator()<uint64_t>();
  }
}

inline int64_t wrapping_negative(int64_t x) {
  return static_cast<int64_t>(-static_cast<uint64_t>(x));
}

template <typename Number>
Number maximum(Number a, Number b) {
  return std::isnan(a) || a > b ? a : b;
}

template <typename Number>
Number minimum(Number a, Number b) {
  return std::isnan(a) || a < b ? a : b;
}

// Over the length of `a`.
template <typename Number>
Number dot(std::span<const Number> a, std::span<const Number> b) {
  Number sum = 0;
  for (size_t i = 0; i < a.size(); ++i) {
    sum += a[i] * b[i];
  }
  return sum;
}

double sum_of(std::span<const double> values);
double mean_product(std::span<const double> a, std::span<const double> b);
// Returns the mean.
double subtract_mean(std::span<double> values);

double sigmoid(double x);
double silu(double x);
double gelu(double x);
double gelu_tanh(double x);

// Each replaces the values of a row with its result.
void softmax(std::span<double> row);
void log_softmax(std::span<double> row);

}  // namespace tenon::reference
