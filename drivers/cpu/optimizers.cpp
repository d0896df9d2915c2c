// Optimiser steps and unscaling. Each reads and writes its tensors once, in the order of memory.
#include <cmath>
#include <cstring>

#include "drivers/cpu/operators.h"
#include "drivers/cpu/strided_loop.h"
#include "kernels/cpu/training_kernels.h"

namespace tenon::cpu {
namespace {

float scalar_input(const Operands& operands, size_t input) {
  return *operands.input<float>(input);
}

// The first `States` inputs become the outputs, the next is the gradient, and the last is `skip`.
template <size_t States>
class Stepper {
 public:
  explicit Stepper(const NodeView& node)
      : loop_(loop_over(node)),
        skip_input_(node.inputs().size() - 1),
        may_skip_(node.has_input(skip_input_)) {}

  template <typename Factors>
  void run(const Operands& operands, void (*kernel)(const StepRun&, Factors), Factors factors,
           Team& team) const {
    const bool skips = may_skip_ && *operands.input<uint8_t>(skip_input_) != 0;
    team.for_ranges(loop_.count(), tensors * sizeof(float), [&](int64_t first, int64_t last) {
      loop_.for_each_run(first, last, [&](const typename Loop::Offsets& at, int64_t length) {
        StepRun run{.count = length, .gradient = operands.input<float>(States) + at[2 * States]};
        for (size_t state = 0; state < States; ++state) {
          run.inputs[state] = operands.input<float>(state) + at[States + state];
          run.results[state] = operands.output<float>(state) + at[state];
          if (skips && run.results[state] != run.inputs[state]) {
            std::memcpy(run.results[state], run.inputs[state], length * sizeof(float));
          }
        }
        if (!skips) {
          kernel(run, factors);
        }
      });
    });
  }

 private:
  static constexpr size_t tensors = 2 * States + 1;
  using Loop = StridedLoop<tensors>;  // the outputs, then the inputs

  static Loop loop_over(const NodeView& node) {
    require_f32(node);
    std::array<const tn_tensor_type*, tensors> types{};
    for (size_t index = 0; index < tensors; ++index) {
      types[index] = index < States ? &node.output(index) : &node.input(index - States);
    }
    return contiguous_runs(types);
  }

  Loop loop_;
  size_t skip_input_;
  bool may_skip_;
};

class SgdPlan final : public Plan {
 public:
  SgdPlan(const NodeView& node, const Kernels& kernels)
      : stepper_(node),
        kernels_(kernels.training.optimizer),
        push_(static_cast<float>(1 - node.real("dampening"))),
        nesterov_(node.flag("nesterov")) {}

  void run(const Operands& operands, Team& team) const override {
    const float momentum = scalar_input(operands, 4);
    const SgdFactors factors{.learning_rate = scalar_input(operands, 3),
                             .momentum = momentum,
                             .weight_decay = scalar_input(operands, 5),
                             .push = momentum == 0 ? 1 : push_,
                             .nesterov = nesterov_};
    stepper_.run(operands, kernels_.sgd, factors, team);
  }

 private:
  Stepper<2> stepper_;
  const OptimizerKernels& kernels_;
  float push_;
  bool nesterov_;
};

class AdamwPlan final : public Plan {
 public:
  AdamwPlan(const NodeView& node, const Kernels& kernels)
      : stepper_(node),
        kernels_(kernels.training.optimizer),
        epsilon_(static_cast<float>(node.real("epsilon"))) {}

  void run(const Operands& operands, Team& team) const override {
    const double learning_rate = scalar_input(operands, 4);
    const float first_rate = scalar_input(operands, 5);
    const float second_rate = scalar_input(operands, 6);
    const double weight_decay = scalar_input(operands, 7);
    const double step = scalar_input(operands, 8);
    const auto correction = [&](double rate) { return -std::expm1(step * std::log1p(-rate)); };
    const AdamFactors factors{
        .retention = static_cast<float>(1 - learning_rate * weight_decay),
        .first_rate = first_rate,
        .second_rate = second_rate,
        .step_size = static_cast<float>(learning_rate / correction(first_rate)),
        .root_scale = static_cast<float>(1 / std::sqrt(correction(second_rate))),
        .epsilon = epsilon_};
    stepper_.run(operands, kernels_.adamw, factors, team);
  }

 private:
  Stepper<3> stepper_;
  const OptimizerKernels& kernels_;
  float epsilon_;
};

class UnscalePlan final : public Plan {
 public:
  UnscalePlan(const NodeView& node, const Kernels& kernels)
      : loop_(contiguous_runs<2>({&node.output(), &node.input(0)})),
        kernels_(kernels.training.optimizer) {
    require_f32(node);
  }

  void run(const Operands& operands, Team& team) const override {
    const float factor = scalar_input(operands, 1);
    std::atomic<bool> overflowed{*operands.input<uint8_t>(2) != 0};
    team.for_ranges(loop_.count(), 2 * sizeof(float), [&](int64_t first, int64_t last) {
      loop_.for_each_run(first, last, [&](const StridedLoop<2>::Offsets& at, int64_t length) {
        if (!kernels_.unscale(operands.input<float>(0) + at[1], factor,
                              operands.output<float>() + at[0], length)) {
          overflowed = true;
        }
      });
    });
    *operands.output<uint8_t>(1) = overflowed ? 1 : 0;
  }

 private:
  StridedLoop<2> loop_;
  const OptimizerKernels& kernels_;
};

}  // namespace

std::span<const Operator> optimizer_operators() {
  static constexpr auto operators = std::to_array<Operator>({
      {{"sgd_step", "dampening nesterov", 1, 7}, make_plan<SgdPlan>},
      {{"adamw_step", "epsilon", 1, 10}, make_plan<AdamwPlan>},
      {{"unscale", "", 1, 3}, make_plan<UnscalePlan>},
  });
  return operators;
}

}  // namespace tenon::cpu
