// Norms, softmax and rotary embedding: a row kernel, run over every row.
#include "drivers/cpu/operators.h"
#include "drivers/cpu/strided_loop.h"

namespace tenon::cpu {
namespace {

// Costs of an element, in the units of Team::for_ranges.
constexpr int64_t statistics_cost = 16;
constexpr int64_t rotary_cost = 8;

// The rows along `axis` of the result and of x, which must be contiguous f32.
class Rows {
 public:
  Rows(const NodeView& node, uint32_t axis)
      : loop_(loop_without(node, axis)), length_(node.output().shape[axis]) {
    require_f32(node);
    require_contiguous(node.input(0), axis, "x");
    require_contiguous(node.output(), axis, "the result");
  }

  // Calls body(x, result, length) for each.
  template <typename Body>
  void for_each(const Operands& operands, Team& team, const Body& body) const {
    const auto* x = operands.input<float>(0);
    auto* result = operands.output<float>();
    team.for_ranges(loop_.count(), length_ * statistics_cost, [&](int64_t first, int64_t last) {
      loop_.for_each(first, last,
                     [&](const Loop::Offsets& at) { body(x + at[1], result + at[0], length_); });
    });
  }

 private:
  using Loop = StridedLoop<2>;

  static Loop loop_without(const NodeView& node, uint32_t axis) {
    auto dimensions = Loop::dimensions_of({&node.output(), &node.input(0)});
    dimensions[axis].size = 1;
    return Loop(dimensions);
  }

  Loop loop_;
  int64_t length_;
};

class SoftmaxPlan final : public Plan {
 public:
  SoftmaxPlan(const NodeView& node, MapKernel kernel)
      : rows_(node, static_cast<uint32_t>(node.integer("axis"))), kernel_(kernel) {}

  void run(const Operands& operands, Team& team) const override {
    rows_.for_each(operands, team, kernel_);
  }

 private:
  Rows rows_;
  MapKernel kernel_;
};

class NormPlan final : public Plan {
 public:
  NormPlan(const NodeView& node, NormKernel kernel)
      : rows_(node, node.output().rank - 1),
        kernel_(kernel),
        epsilon_(node.real("epsilon")),
        has_weight_(node.has_input(1)),
        has_bias_(node.has_input(2)) {
    if (has_weight_) {
      require_contiguous(node.input(1), 0, "weight");
    }
    if (has_bias_) {
      require_contiguous(node.input(2), 0, "bias");
    }
  }

  void run(const Operands& operands, Team& team) const override {
    const float* weight = has_weight_ ? operands.input<float>(1) : nullptr;
    const float* bias = has_bias_ ? operands.input<float>(2) : nullptr;
    rows_.for_each(operands, team, [&](const float* x, float* result, int64_t length) {
      kernel_(x, weight, bias, epsilon_, result, length);
    });
  }

 private:
  Rows rows_;
  NormKernel kernel_;
  double epsilon_;
  bool has_weight_;
  bool has_bias_;
};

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

template <typename PlanType, auto Kernel>
PlanPointer plan_rows(const NodeView& node, const Kernels& kernels) {
  return std::make_unique<PlanType>(node, kernels.row.*Kernel);
}

PlanPointer plan_rotary(const NodeView& node, const Kernels& kernels) {
  return std::make_unique<RotaryPlan>(node, kernels.row);
}

constexpr auto operators = std::to_array<Operator>({
    {{"softmax", "axis", 1, 1}, plan_rows<SoftmaxPlan, &RowKernels::softmax>},
    {{"log_softmax", "axis", 1, 1}, plan_rows<SoftmaxPlan, &RowKernels::log_softmax>},
    {{"layer_norm", "epsilon", 1, 3}, plan_rows<NormPlan, &RowKernels::layer_norm>},
    {{"rms_norm", "epsilon", 1, 2}, plan_rows<NormPlan, &RowKernels::rms_norm>},
    {{"rotary", "pairing", 1, 3}, plan_rotary},
});

}  // namespace

std::span<const Operator> row_operators() {
  return operators;
}

}  // namespace tenon::cpu
