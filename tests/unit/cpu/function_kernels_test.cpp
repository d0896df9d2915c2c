// The elementwise and row kernels of every build, against f64.
#include <numbers>
#include <numeric>

#include "kernels/cpu/tile_kernels.h"
#include "tests/unit/cpu/fenced.h"

namespace tenon::cpu::testing {
namespace {

// Each crosses the tail of a vector at some width.
constexpr int64_t lengths[] = {1, 3, 4, 7, 8, 15, 16, 17, 33, 257};

// In units of the last place of the exact result, which are never smaller than a normal number's.
double error_in_ulps(float actual, double exact) {
  const auto rounded = static_cast<float>(exact);
  if (!std::isfinite(rounded) || !std::isfinite(actual)) {
    const bool same = actual == rounded || (std::isnan(actual) && std::isnan(rounded));
    return same ? 0 : infinity;
  }
  const double size = std::max<double>(std::abs(exact), std::numeric_limits<float>::min());
  return std::abs(actual - exact) / std::ldexp(epsilon, std::ilogb(size));
}

// Floats of every exponent and both signs, and those at which formulas break down.
std::vector<float> all_magnitudes() {
  std::vector<float> values = {infinity, -infinity, not_a_number, 0, -100, 20, 100, 88.7F, -87.3F};
  constexpr uint64_t prime_step = 40009;
  for (uint64_t bits = 0; bits <= UINT32_MAX; bits += prime_step) {
    values.push_back(std::bit_cast<float>(static_cast<uint32_t>(bits)));
  }
  return values;
}

// `condition` is how many times the function magnifies the rounding of its own intermediate
// results.
void check_map(
    MapKernel kernel, double (*exact)(double), double ulps,
    double (*condition)(double) = [](double) { return 1.0; }) {
  const std::vector<float> values = all_magnitudes();
  const auto count = static_cast<int64_t>(values.size());
  const Fenced<float> x(values);
  const Fenced<float> result(count, 0);
  kernel(x.data(), result.data(), count);
  double worst = 0;
  float worst_x = 0;
  for (int64_t index = 0; index < count; ++index) {
    const double error = error_in_ulps(result[index], exact(x[index])) / condition(x[index]);
    if (error > worst) {
      worst = error;
      worst_x = x[index];
    }
  }
  CAPTURE(worst_x);
  CHECK(worst <= ulps);
}

double sigmoid(double x) {
  return 1 / (1 + std::exp(-x));
}

double gelu_tanh_argument(double x) {
  return 2 * std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x);
}

TEST_CASE("functions keep their relative accuracy over the whole range of f32") {
  // Beyond these, a factor of the result is subnormal and has lost bits.
  const auto silu_condition = [](double x) { return x < -87 && x > -200 ? -x : 1.0; };
  const auto gelu_condition = [](double x) { return x < -12.9 && x > -20 ? -x : 1.0; };
  const auto gelu_tanh_condition = [](double x) {
    return x < 0 && x > -20 ? 1 - gelu_tanh_argument(x) : 1.0;
  };
  for_each_isa([&](const Kernels& all) {
    const ElementwiseKernels& kernels = all.elementwise;
    check_map(kernels.relu, [](double x) { return x < 0 ? 0 : x; }, 0);
    check_map(kernels.exp, [](double x) { return std::exp(x); }, 1.5);
    check_map(kernels.tanh, [](double x) { return std::tanh(x); }, 3);
    check_map(kernels.sin, [](double x) { return std::sin(x); }, 1);
    check_map(kernels.cos, [](double x) { return std::cos(x); }, 1);
    check_map(kernels.sigmoid, sigmoid, 3);
    check_map(kernels.silu, [](double x) { return x * sigmoid(x); }, 4, silu_condition);
    check_map(
        kernels.gelu, [](double x) { return x * std::erfc(-x / std::numbers::sqrt2) / 2; }, 8,
        gelu_condition);
    check_map(
        kernels.gelu_tanh, [](double x) { return x * sigmoid(gelu_tanh_argument(x)); }, 4,
        gelu_tanh_condition);
  });
}

TEST_CASE("so do the functions of tile programs") {
  for_each_isa([](const Kernels& all) {
    const TileKernels& kernels = all.tile;
    check_map(kernels.sign, [](double x) { return x > 0 ? 1 : (x < 0 ? -1 : x); }, 0);
    check_map(kernels.floor, [](double x) { return std::floor(x); }, 0);
    check_map(kernels.ceil, [](double x) { return std::ceil(x); }, 0);
    check_map(kernels.round, [](double x) { return std::nearbyint(x); }, 0);
    check_map(kernels.sqrt, [](double x) { return std::sqrt(x); }, 0.5);
    check_map(kernels.rsqrt, [](double x) { return 1 / std::sqrt(x); }, 1.5);
    check_map(kernels.expm1, [](double x) { return std::expm1(x); }, 2);
    check_map(kernels.log, [](double x) { return std::log(x); }, 1.5);
    check_map(kernels.log1p, [](double x) { return std::log1p(x); }, 2);
    check_map(kernels.erf, [](double x) { return std::erf(x); }, 3);
  });
}

TEST_CASE("a reduction reads all of its row and no more, and keeps NaN wherever it lies") {
  for_each_isa([](const Kernels& all) {
    const TileKernels& kernels = all.tile;
    for (const int64_t length : lengths) {
      for (int64_t place = 0; place < length; ++place) {
        const Fenced<float> x(length, -2);
        x[place] = -1;
        REQUIRE(kernels.sum(x.data(), length) == 1 - 2 * length);
        REQUIRE(kernels.greatest(x.data(), length) == -1);
        x[place] = -3;
        REQUIRE(kernels.least(x.data(), length) == -3);
        x[place] = not_a_number;
        for (const ReductionKernel kernel : {kernels.mean, kernels.greatest, kernels.least}) {
          REQUIRE(std::isnan(kernel(x.data(), length)));
        }
      }
    }
  });
}

// Threads cut a row anywhere, and their number must not show in the result.
TEST_CASE("an element gives the same bits in the tail of a row as in its body") {
  for_each_isa([](const Kernels& all) {
    const ElementwiseKernels& kernels = all.elementwise;
    std::vector<float> x = seeded(256, 1);
    std::ranges::for_each(x, [](float& value) { value *= std::numbers::pi_v<float>; });
    for (const MapKernel kernel : {kernels.sigmoid, kernels.silu, kernels.gelu, kernels.gelu_tanh,
                                   kernels.tanh, kernels.exp}) {
      std::vector<float> together(x.size());
      std::vector<float> apart(x.size());
      kernel(x.data(), together.data(), std::ssize(x));
      for (size_t index = 0; index < x.size(); ++index) {
        kernel(&x[index], &apart[index], 1);
      }
      CHECK((together == apart));
    }
  });
}

TEST_CASE("a function of two rows repeats either operand and stops at the end") {
  for_each_isa([](const Kernels& kernels) {
    for (const int64_t length : lengths) {
      for (const int64_t a_step : {0, 1}) {
        for (const int64_t b_step : {0, 1}) {
          const Fenced<float> a(seeded(a_step == 0 ? 1 : length, 1));
          const Fenced<float> b(seeded(b_step == 0 ? 1 : length, 2));
          const Fenced<float> result(length, not_a_number);
          kernels.elementwise.sub(a.data(), a_step, b.data(), b_step, result.data(), length);
          for (int64_t index = 0; index < length; ++index) {
            REQUIRE(result[index] == a[index * a_step] - b[index * b_step]);
          }
        }
      }
    }
  });
}

void check_norm(NormKernel kernel, bool centred, const std::vector<float>& values) {
  const auto length = static_cast<int64_t>(values.size());
  const Fenced<float> x(values);
  const Fenced<float> weight(seeded(length, 2));
  const Fenced<float> bias(seeded(length, 3));
  constexpr double norm_epsilon = 0.125;  // large enough to matter
  kernel(x.data(), weight.data(), bias.data(), norm_epsilon, x.data(), length);

  const auto count = static_cast<double>(length);
  const double mean = centred ? std::accumulate(values.begin(), values.end(), 0.0) / count : 0;
  double variance = 0;
  for (const float value : values) {
    variance += (value - mean) * (value - mean) / count;
  }
  for (int64_t index = 0; index < length; ++index) {
    const double scaled =
        (values[index] - mean) / std::sqrt(variance + norm_epsilon) * weight[index];
    REQUIRE(std::abs(x[index] - (scaled + bias[index])) <=
            2 * epsilon * (std::abs(scaled) + std::abs(bias[index])));
  }
}

TEST_CASE("norms survive a large mean and squares that overflow f32") {
  for_each_isa([](const Kernels& kernels) {
    for (const int64_t length : lengths) {
      for (const auto& [scale, shift] : {std::pair{1.F, 0.F}, {1.F, 30000.F}, {1e30F, 0.F}}) {
        std::vector<float> values = seeded(length, 1);
        for (float& value : values) {
          value = value * scale + shift;
        }
        check_norm(kernels.row.layer_norm, true, values);
        check_norm(kernels.row.rms_norm, false, values);
      }
    }
  });
}

TEST_CASE("softmax and its logarithm match f64, however far the row lies from zero") {
  for_each_isa([](const Kernels& kernels) {
    for (const int64_t length : lengths) {
      std::vector<float> values = seeded(length, 1);
      double sum = 0;
      for (float& value : values) {
        sum += std::exp(8.0 * value);
        value = 8 * value - 1000;
      }
      const Fenced<float> x(values);
      const Fenced<float> probabilities(length, not_a_number);
      const Fenced<float> logarithms(length, not_a_number);
      kernels.row.softmax(x.data(), probabilities.data(), length);
      kernels.row.log_softmax(x.data(), logarithms.data(), length);
      for (int64_t index = 0; index < length; ++index) {
        const double exact = std::exp(x[index] + 1000.0) / sum;
        REQUIRE(error_in_ulps(probabilities[index], exact) <= 4);
        REQUIRE(std::abs(logarithms[index] - std::log(exact)) <=
                2 * epsilon * (1 - std::log(exact)));
      }
    }
  });
}

TEST_CASE("softmax gives NaN throughout for NaN, infinity or only minus infinity") {
  for_each_isa([](const Kernels& kernels) {
    for (const MapKernel kernel : {kernels.row.softmax, kernels.row.log_softmax}) {
      for (const auto& [rest, last] :
           {std::pair{0.F, not_a_number}, {0.F, infinity}, {-infinity, -infinity}}) {
        constexpr int64_t length = 19;
        const Fenced<float> x(length, rest);
        x[length - 1] = last;
        kernel(x.data(), x.data(), length);
        CHECK(std::all_of(x.data(), x.data() + length, [](float y) { return std::isnan(y); }));
      }
    }
  });
}

TEST_CASE("rotation pairs halves or neighbours, in place") {
  for_each_isa([](const Kernels& kernels) {
    for (const int64_t pairs : lengths) {
      const std::vector<float> x = seeded(2 * pairs, 1);
      const Fenced<float> cos(seeded(pairs, 2));
      const Fenced<float> sin(seeded(pairs, 3));
      const Fenced<float> halves(x);
      const Fenced<float> adjacent(x);
      kernels.row.rotate_halves(halves.data(), cos.data(), sin.data(), halves.data(), pairs);
      kernels.row.rotate_adjacent(adjacent.data(), cos.data(), sin.data(), adjacent.data(), pairs);
      for (int64_t pair = 0; pair < pairs; ++pair) {
        const auto check = [&](const Fenced<float>& result, int64_t u, int64_t v) {
          REQUIRE(result[u] == x[u] * cos[pair] - x[v] * sin[pair]);
          REQUIRE(result[v] == x[v] * cos[pair] + x[u] * sin[pair]);
        };
        check(halves, pair, pairs + pair);
        check(adjacent, 2 * pair, 2 * pair + 1);
      }
    }
  });
}

TEST_CASE("hidden scores weigh nothing, even if all are hidden") {
  for_each_isa([](const Kernels& kernels) {
    for (const int64_t length : lengths) {
      const Fenced<float> scores(length, -infinity);
      CHECK(kernels.row.weigh_scores(scores.data(), length).sum == 0);
      std::fill_n(scores.data(), length, -infinity);
      scores[length - 1] = -500;
      const SoftmaxTotals totals = kernels.row.weigh_scores(scores.data(), length);
      CHECK(totals.maximum == -500);
      CHECK(totals.sum == 1);
      CHECK(scores[length - 1] == 1);
    }
  });
}

TEST_CASE("a running softmax rescales what it has seen when the maximum grows") {
  for_each_isa([](const Kernels& kernels) {
    const int64_t width = kernels.matrix.panel_width;
    const Fenced<float> maxima(width, 1);
    const Fenced<float> sums(width, 2);
    const Fenced<float> weighted(width, 3);
    const Fenced<float> scores(2 * width, -infinity);
    std::iota(scores.data(), scores.data() + width, -2.0F);
    kernels.row.weigh_panel(scores.data(), 2, {maxima.data(), sums.data(), weighted.data(), 1});
    for (int64_t column = 0; column < width; ++column) {
      const double score = static_cast<double>(column) - 2;
      const double maximum = std::max(score, 1.0);
      CHECK(maxima[column] == maximum);
      CHECK(error_in_ulps(sums[column], 2 * std::exp(1 - maximum) + std::exp(score - maximum)) <=
            3);
      CHECK(error_in_ulps(weighted[column], 3 * std::exp(1 - maximum)) <= 3);
      CHECK(scores[width + column] == 0);
    }
  });
}

}  // namespace
}  // namespace tenon::cpu::testing
