// The gradients of the activations and of the functions of a row, and the table of all the kernels
// of training.
#include "kernels/cpu/functions.h"
#include "kernels/cpu/loops.h"
#include "kernels/cpu/statistics.h"
#include "kernels/cpu/training_kernels.h"

namespace tenon::cpu::TENON_ISA {
namespace {

// Past this each derivative is 0 or 1. Stopping there keeps an infinity from meeting a zero.
TENON_INLINE Floats unsaturated(Floats x) {
  constexpr float saturation = 128;
  return at_least(at_most(x, splat(saturation)), splat(-saturation));
}

// The derivative of x * sigmoid(gate), where `scaled_slope` is x times the derivative of gate.
TENON_INLINE Floats gated_derivative(Floats gate, Floats scaled_slope) {
  const Floats tail = exp(-magnitude(gate));
  const Floats greater = 1 / (1 + tail);
  const Floats smaller = tail * greater;
  return (gate >= 0 ? greater : smaller) + scaled_slope * greater * smaller;
}

Floats relu_backward(Floats x, Floats gradient) {
  return x <= 0 ? Floats{} : gradient;
}

Floats gelu_backward(Floats input, Floats gradient) {
  constexpr float peak_density = 0.398942280F;  // 1 / sqrt(2 pi)
  const Floats x = unsaturated(input);
  const Normal normal = normal_at(x);
  return gradient * (normal.probability + x * peak_density * normal.bell);
}

Floats gelu_tanh_backward(Floats input, Floats gradient) {
  const Floats x = unsaturated(input);
  return gradient * gated_derivative(x * (x * x * gelu_cubic + gelu_linear),
                                     x * (x * x * (3 * gelu_cubic) + gelu_linear));
}

Floats silu_backward(Floats input, Floats gradient) {
  const Floats x = unsaturated(input);
  return gradient * gated_derivative(x, x);
}

[[gnu::flatten]] void softmax_backward(const float* y, const float* gradient, float* result,
                                       int64_t length) {
  Floats sums{};
  for_each_vector(length, [&](int64_t first, int64_t count) {
    sums += load(y + first, count) * load(gradient + first, count);
  });
  const Floats total = sum_lanes(sums);
  for_each_vector(length, [&](int64_t first, int64_t count) {
    store(result + first, load(y + first, count) * (load(gradient + first, count) - total), count);
  });
}

[[gnu::flatten]] void log_softmax_backward(const float* y, const float* gradient, float* result,
                                           int64_t length) {
  Floats sums{};
  for_each_vector(length,
                  [&](int64_t first, int64_t count) { sums += load(gradient + first, count); });
  const Floats total = sum_lanes(sums);
  for_each_vector(length, [&](int64_t first, int64_t count) {
    const Floats probabilities = exp(load(y + first, count));
    store(result + first, load(gradient + first, count) - probabilities * total, count);
  });
}

template <bool Centred>
[[gnu::flatten]] void norm_backward(const NormGradientRow& shared) {
  const NormGradientRow row = shared;  // a copy that the stores cannot alias
  const double centre = Centred ? mean(row.x, row.count) : 0;
  const double variance = mean_squared_distance(row.x, row.count, centre);
  const auto scale = static_cast<float>(1 / __builtin_sqrt(variance + row.epsilon));
  // In two parts, so that a large mean leaves nothing behind.
  const auto head = static_cast<float>(centre);
  const auto rest = static_cast<float>(centre - head);
  const auto normalized = [&](int64_t first, int64_t count) {
    return first_lanes((load(row.x + first, count) - head - rest) * scale, count, Floats{});
  };
  // Adding zero rounds the product. Otherwise it could fuse with the subtraction of the average
  // below, which is of rounded products, and `scale` would magnify what is left of equal ones.
  const auto weighted = [&](int64_t first, int64_t count) {
    const Floats gradient = load(row.gradient + first, count);
    return row.weight == nullptr ? gradient : gradient * load(row.weight + first, count) + 0.0F;
  };

  Floats sums{};
  Floats products{};
  for_each_vector(row.count, [&](int64_t first, int64_t count) {
    sums += weighted(first, count);
    products += weighted(first, count) * normalized(first, count);
  });
  const Floats average = Centred ? sum_lanes(sums) / static_cast<float>(row.count) : Floats{};
  const Floats alignment = sum_lanes(products) / static_cast<float>(row.count);

  for_each_vector(row.count, [&](int64_t first, int64_t count) {
    const Floats gradient = load(row.gradient + first, count);
    const Floats y = normalized(first, count);
    store(row.result + first, (weighted(first, count) - average - y * alignment) * scale, count);
    store(row.weight_sums + first, load(row.weight_sums + first, count) + gradient * y, count);
    if constexpr (Centred) {
      store(row.bias_sums + first, load(row.bias_sums + first, count) + gradient, count);
    }
  });
}

}  // namespace

extern const WindowGradientKernels window_gradient_kernels;
extern const ChannelKernels channel_kernels;
extern const OptimizerKernels optimizer_kernels;
extern const RandomKernels random_kernels;

extern constexpr TrainingKernels training_kernels{
    .relu_backward = zip<relu_backward>,
    .gelu_backward = zip<gelu_backward>,
    .gelu_tanh_backward = zip<gelu_tanh_backward>,
    .silu_backward = zip<silu_backward>,
    .softmax_backward = softmax_backward,
    .log_softmax_backward = log_softmax_backward,
    .layer_norm_backward = norm_backward<true>,
    .rms_norm_backward = norm_backward<false>,
    .window = window_gradient_kernels,
    .channel = channel_kernels,
    .optimizer = optimizer_kernels,
    .random = random_kernels,
};

}  // namespace tenon::cpu::TENON_ISA
