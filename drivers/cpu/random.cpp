// Random numbers and dropout, on dense tensors. A number depends only on its position, so the
// threads may share them out in any way.
#include <cmath>

#include "drivers/cpu/operators.h"
#include "kernels/cpu/training_kernels.h"

namespace tenon::cpu {
namespace {

// A unit of work is a whole number of the batches that any build generates together.
constexpr int64_t random_unit = 128;
constexpr int64_t random_unit_cost = 16 * random_unit;
constexpr int64_t words_per_counter = 4;

class Sequence {
 public:
  Sequence(const NodeView& node, size_t state_input) : state_input_(state_input) {
    for (const auto& operands : {node.inputs(), node.outputs()}) {
      if (!std::ranges::all_of(operands, is_row_major)) {
        driver::unsupported("the tuned kernel takes only dense operands");
      }
    }
    for (uint32_t axis = 0; axis < node.output().rank; ++axis) {
      count_ *= node.output().shape[axis];
    }
  }

  // Calls body(run, first) for runs that cover the result.
  template <typename Body>
  void for_each_run(const Operands& operands, Team& team, const Body& body) const {
    const auto* state = operands.input<uint64_t>(state_input_);
    team.for_ranges(divide_up(count_, random_unit), random_unit_cost,
                    [&](int64_t first, int64_t last) {
                      const int64_t start = first * random_unit;
                      body(RandomRun{.seed = state[0],
                                     .counter = state[1] + start / words_per_counter,
                                     .count = std::min(last * random_unit, count_) - start},
                           start);
                    });
  }

 private:
  size_t state_input_;
  int64_t count_ = 1;
};

class RandomPlan final : public Plan {
 public:
  RandomPlan(const NodeView& node, const Kernels& kernels)
      : sequence_(node, 0),
        kernel_(node.output().dtype == TN_F32 ? kernels.training.random.fractions
                                              : kernels.training.random.words) {}

  void run(const Operands& operands, Team& team) const override {
    sequence_.for_each_run(operands, team, [&](RandomRun run, int64_t first) {
      kernel_(run, operands.output<uint32_t>() + first);
    });
  }

 private:
  Sequence sequence_;
  void (*kernel_)(RandomRun run, void* result);
};

class DropoutPlan final : public Plan {
 public:
  DropoutPlan(const NodeView& node, const Kernels& kernels)
      : sequence_(node, 1), kernels_(kernels.training.random) {
    require_f32(node);
    const double probability = node.real("probability");
    threshold_ = static_cast<uint32_t>(std::ceil(probability * 0x1p24));
    factor_ = probability < 1 ? static_cast<float>(1 / (1 - probability)) : 0;
  }

  void run(const Operands& operands, Team& team) const override {
    sequence_.for_each_run(operands, team, [&](RandomRun run, int64_t first) {
      kernels_.dropout(run, {.x = operands.input<float>(0) + first,
                             .threshold = threshold_,
                             .factor = factor_,
                             .result = operands.output<float>(0) + first,
                             .mask = operands.output<uint8_t>(1) + first});
    });
  }

 private:
  Sequence sequence_;
  const RandomKernels& kernels_;
  uint32_t threshold_;
  float factor_;
};

}  // namespace

std::span<const Operator> random_operators() {
  static constexpr auto operators = std::to_array<Operator>({
      {{"random", "shape dtype", 1, 1}, make_plan<RandomPlan>},
      {{"dropout", "probability", 1, 2}, make_plan<DropoutPlan>},
  });
  return operators;
}

}  // namespace tenon::cpu
