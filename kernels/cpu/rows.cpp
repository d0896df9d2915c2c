// Functions of a whole row: norms, softmax and rotary embedding.
#include "kernels/cpu/functions.h"
#include "kernels/cpu/kernels.h"
#include "kernels/cpu/statistics.h"

namespace tenon::cpu::TENON_ISA {
namespace {

template <bool Centred>
[[gnu::flatten]] void normalize(const float* x, const float* weight, const float* bias,
                                double epsilon, float* result, int64_t length) {
  const double centre = Centred ? mean(x, length) : 0;
  const double scale = 1 / __builtin_sqrt(mean_squared_distance(x, length, centre) + epsilon);
  for_each_vector(length, [&](int64_t first, int64_t count) {
    Floats y = Doubles(load(x + first, count)).standardized(centre, scale);
    if (weight != nullptr) {
      y *= load(weight + first, count);
    }
    if (bias != nullptr) {
      y += load(bias + first, count);
    }
    store(result + first, y, count);
  });
}

// In every lane. It passes over NaN, which the exponentials then carry into the sum.
Floats row_maximum(const float* x, int64_t length) {
  Floats maxima = splat(-infinity);
  for_each_vector(length, [&](int64_t first, int64_t count) {
    maxima = at_least(maxima, first_lanes(load(x + first, count), count, maxima));
  });
  return greatest_lane(maxima);
}

[[gnu::flatten]] void softmax(const void* input, void* output, int64_t length) {
  const auto* x = static_cast<const float*>(input);
  auto* result = static_cast<float*>(output);
  const Floats maximum = row_maximum(x, length);
  Doubles sums;
  for_each_vector(length, [&](int64_t first, int64_t count) {
    const Floats weights = exp(load(x + first, count) - maximum);
    sums.add(Doubles(first_lanes(weights, count, Floats{})));
    store(result + first, weights, count);
  });
  const auto scale = static_cast<float>(1 / sums.sum());
  for_each_vector(length, [&](int64_t first, int64_t count) {
    store(result + first, load(result + first, count) * scale, count);
  });
}

[[gnu::flatten]] void log_softmax(const void* input, void* output, int64_t length) {
  const auto* x = static_cast<const float*>(input);
  auto* result = static_cast<float*>(output);
  const Floats maximum = row_maximum(x, length);
  Doubles sums;
  for_each_vector(length, [&](int64_t first, int64_t count) {
    sums.add(Doubles(first_lanes(exp(load(x + first, count) - maximum), count, Floats{})));
  });
  const auto log_sum = static_cast<float>(__builtin_log(sums.sum()));
  for_each_vector(length, [&](int64_t first, int64_t count) {
    store(result + first, (load(x + first, count) - maximum) - log_sum, count);
  });
}

// exp(score - maximum), but 0 for a hidden score even if all are hidden. Weights too small to be
// normal are 0 as well: they cannot matter beside the greatest, 1, and they slow some processors.
TENON_INLINE Floats attention_weight(Floats score, Floats maximum) {
  constexpr float least_normal_exponent = -87;
  const Floats exponent = score - (maximum == -infinity ? Floats{} : maximum);
  const Floats weight = exp_in_range(at_least(exponent, splat(least_normal_exponent)));
  return exponent < least_normal_exponent ? Floats{} : weight;
}

[[gnu::flatten]] SoftmaxTotals weigh_scores(float* scores, int64_t length) {
  const Floats maximum = row_maximum(scores, length);
  Floats sums{};
  for_each_vector(length, [&](int64_t first, int64_t count) {
    const Floats weights = attention_weight(load(scores + first, count), maximum);
    sums += first_lanes(weights, count, Floats{});
    store(scores + first, weights, count);
  });
  return {maximum[0], sum_lanes(sums)[0]};
}

void weigh_panel(float* scores, int64_t rows, const PanelSoftmax& state) {
  for (int64_t column = 0; column < panel_width; column += lanes) {
    const Floats old_maxima = load(state.maxima + column);
    Floats maxima = old_maxima;
    for (int64_t row = 0; row < rows; ++row) {
      maxima = at_least(maxima, load(scores + row * panel_width + column));
    }
    Floats sums{};
    for (int64_t row = 0; row < rows; ++row) {
      float* place = scores + row * panel_width + column;
      const Floats weights = attention_weight(load(place), maxima);
      sums += weights;
      store(place, weights);
    }
    const Floats decay = attention_weight(old_maxima, maxima);
    store(state.maxima + column, maxima);
    store(state.sums + column, load(state.sums + column) * decay + sums);
    for (int64_t row = 0; row < state.weighted_rows; ++row) {
      float* place = state.weighted + row * panel_width + column;
      store(place, load(place) * decay);
    }
  }
}

[[gnu::flatten]] void rotate_halves(const float* x, const float* cos, const float* sin,
                                    float* result, int64_t pairs) {
  for_each_vector(pairs, [&](int64_t first, int64_t count) {
    const Floats u = load(x + first, count);
    const Floats v = load(x + pairs + first, count);
    const Floats cosines = load(cos + first, count);
    const Floats sines = load(sin + first, count);
    store(result + first, u * cosines - v * sines, count);
    store(result + pairs + first, v * cosines + u * sines, count);
  });
}

[[gnu::flatten]] void rotate_adjacent(const float* x, const float* cos, const float* sin,
                                      float* result, int64_t pairs) {
  for_each_vector(2 * pairs, [&](int64_t first, int64_t count) {
    const Floats features = load(x + first, count);
    const Floats cosines = load(cos + first / 2, count / 2);
    const Floats sines = load(sin + first / 2, count / 2);
    const Floats rotated = features * interleave<0>(cosines, cosines) +
                           exchange<1>(features) * interleave<0>(-sines, sines);
    store(result + first, rotated, count);
  });
}

}  // namespace

extern constexpr RowKernels row_kernels{
    .layer_norm = normalize<true>,
    .rms_norm = normalize<false>,
    .softmax = softmax,
    .log_softmax = log_softmax,
    .rotate_halves = rotate_halves,
    .rotate_adjacent = rotate_adjacent,
    .weigh_scores = weigh_scores,
    .weigh_panel = weigh_panel,
};

}  // namespace tenon::cpu::TENON_ISA
