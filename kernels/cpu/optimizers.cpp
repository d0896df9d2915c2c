// Optimiser steps, each in one pass over its tensors.
#include "kernels/cpu/training_kernels.h"
#include "kernels/cpu/vector.h"

namespace tenon::cpu::TENON_ISA {
namespace {

// A thread's share of a tensor may end anywhere, so the tail of a run must round as the rest does.
// A product that the compiler fused in only one of them would not.
TENON_INLINE Floats plus_product(Floats sum, float factor, Floats x) {
  add_product(sum, splat(factor), x);
  return sum;
}

[[gnu::flatten]] void sgd(const StepRun& shared, SgdFactors factors) {
  const StepRun run = shared;  // a copy that the stores cannot alias
  for_each_vector(run.count, [&](int64_t first, int64_t count) {
    const Floats parameter = load(run.inputs[0] + first, count);
    const Floats gradient =
        plus_product(load(run.gradient + first, count), factors.weight_decay, parameter);
    const Floats velocity =
        plus_product(factors.push * gradient, factors.momentum, load(run.inputs[1] + first, count));
    const Floats direction =
        factors.nesterov ? plus_product(gradient, factors.momentum, velocity) : velocity;
    store(run.results[0] + first, plus_product(parameter, -factors.learning_rate, direction),
          count);
    store(run.results[1] + first, velocity, count);
  });
}

[[gnu::flatten]] void adamw(const StepRun& shared, AdamFactors factors) {
  const StepRun run = shared;  // likewise
  for_each_vector(run.count, [&](int64_t first, int64_t count) {
    const Floats gradient = load(run.gradient + first, count);
    const Floats parameter = load(run.inputs[0] + first, count) * factors.retention;
    const Floats mean = plus_product(factors.first_rate * gradient, 1 - factors.first_rate,
                                     load(run.inputs[1] + first, count));
    const Floats square = plus_product(factors.second_rate * gradient * gradient,
                                       1 - factors.second_rate, load(run.inputs[2] + first, count));
    const Floats root =
        plus_product(splat(factors.epsilon), factors.root_scale, square_root(square));
    store(run.results[0] + first, plus_product(parameter, -factors.step_size, mean / root), count);
    store(run.results[1] + first, mean, count);
    store(run.results[2] + first, square, count);
  });
}

[[gnu::flatten]] bool unscale(const float* x, float factor, float* result, int64_t length) {
  Floats zeros{};  // unless an element is not finite
  for_each_vector(length, [&](int64_t first, int64_t count) {
    const Floats values = load(x + first, count);
    zeros += values * 0;
    store(result + first, values * factor, count);
  });
  return sum_lanes(zeros)[0] == 0;
}

}  // namespace

extern constexpr OptimizerKernels optimizer_kernels{.sgd = sgd, .adamw = adamw, .unscale = unscale};

}  // namespace tenon::cpu::TENON_ISA
