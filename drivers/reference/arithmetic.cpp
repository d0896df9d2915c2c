#include "drivers/reference/arithmetic.h"

#include <numbers>
#include <numeric>

namespace tenon::reference {
namespace {

// Subtracts the greatest value, so that no exponential overflows, and returns the sum of those.
double shift_and_sum_exponentials(std::span<double> row) {
  double greatest = -infinity;
  for (const double value : row) {
    greatest = maximum(greatest, value);
  }
  double sum = 0;
  for (double& value : row) {
    value -= greatest;
    sum += std::exp(value);
  }
  return sum;
}

}  // namespace

double sum_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

double mean_product(std::span<const double> a, std::span<const double> b) {
  return dot(a, b) / static_cast<double>(a.size());
}

double subtract_mean(std::span<double> values) {
  const double mean = sum_of(values) / static_cast<double>(values.size());
  for (double& value : values) {
    value -= mean;
  }
  return mean;
}

double sigmoid(double x) {
  return x < 0 ? std::exp(x) / (1 + std::exp(x)) : 1 / (1 + std::exp(-x));
}

double silu(double x) {
  return x * sigmoid(x);
}

// 1 + erf would cancel for negative x.
double gelu(double x) {
  return x * (std::erfc(-x / std::numbers::sqrt2) / 2);
}

// (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel.
double gelu_tanh(double x) {
  constexpr double cubic_coefficient = 0.044715;
  const double inner = std::sqrt(2 / std::numbers::pi) * (x + cubic_coefficient * x * x * x);
  return x * sigmoid(2 * inner);
}

void softmax(std::span<double> row) {
  const double sum = shift_and_sum_exponentials(row);
  for (double& value : row) {
    value = std::exp(value) / sum;
  }
}

void log_softmax(std::span<double> row) {
  const double log_sum = std::log(shift_and_sum_exponentials(row));
  for (double& value : row) {
    value -= log_sum;
  }
}

}  // namespace tenon::reference
