// Rotary embedding: a row kernel, run over every head.
#include "drivers/cpu/operators.h"
#include "drivers/cpu/strided_loop.h"

namespace tenon::cpu {
namespace {

// The cost of an element, in the units of Team::for_ranges.
constexpr int64_t rotary_cost = 8;

class RotaryPlan final : public Plan {
 public:
  RotaryPlan(const NodeView& node, const RowKernels& kernels)
      : heads_(loop_over_heads(node)),
        kernel_(node.text("pairing") == "halves" ? kernels.rotate_halves : kernels.rotate_adjacent),
        features_(node.output().shape[3]),
        pairs_(node.input(1).shape[2]) {
    require_f32(node);
    require_contiguous(node.input(0), 3, "x");
    require_contiguous(node.input(1), 2, "cos");
    require_contiguous(node.input(2), 2, "sin");
    require_contiguous(node.output(), 3, "the result");
  }

  void run(const Operands& operands, Team& team) const override {
    team.for_ranges(heads_.count(), features_ * rotary_cost, [&](int64_t first, int64_t last) {
      heads_.for_each(first, last, [&](const Loop::Offsets& at) {
        float* result = operands.output<float>() + at[0];
        const float* x = operands.input<float>(0) + at[1];
        kernel_(x, operands.input<float>(1) + at[2], operands.input<float>(2) + at[3], result,
                pairs_);
        if (result != x) {
          std::copy(x + 2 * pairs_, x + features_, result + 2 * pairs_);
        }
      });
    });
  }

 private:
  using Loop = StridedLoop<4>;  // the result, x, cos, sin

  static Loop loop_over_heads(const NodeView& node) {
    auto dimensions =
        Loop::dimensions_of({&node.output(), &node.input(0), &node.input(1), &node.input(2)});
    dimensions.pop_back();
    dimensions.back().strides[2] = 0;  // every head has the same angles
    dimensions.back().strides[3] = 0;
    return Loop(dimensions);
  }

  Loop heads_;
  RotaryKernel kernel_;
  int64_t features_;
  int64_t pairs_;
};

PlanPointer plan_rotary(const NodeView& node, const Kernels& kernels) {
  return std::make_unique<RotaryPlan>(node, kernels.row);
}

}  // namespace

std::span<const Operator> rotary_operators() {
  static constexpr auto operators = std::to_array<Operator>({
      {{"rotary", "pairing", 1, 3}, plan_rotary},
  });
  return operators;
}

}  // namespace tenon::cpu
