// The gradients of the activations, of the functions of a row, and of an embedding.
#include "drivers/cpu/operators.h"
#include "drivers/cpu/strided_loop.h"
#include "kernels/cpu/training_kernels.h"

namespace tenon::cpu {
namespace {

// Of an element, in the units of Team::for_ranges.
constexpr int64_t gradient_element_cost = 16;

using GradientLoop = StridedLoop<3>;  // the result, x or y, the gradient

std::array<const tn_tensor_type*, 3> gradient_operands(const NodeView& node) {
  require_f32(node);
  return {&node.output(), &node.input(0), &node.input(1)};
}

GradientLoop loop_over_lines(const NodeView& node, uint32_t axis) {
  for (const tn_tensor_type* operand : gradient_operands(node)) {
    require_contiguous(*operand, axis, "each operand");
  }
  auto dimensions = GradientLoop::dimensions_of(gradient_operands(node));
  dimensions.erase(dimensions.begin() + axis);
  return GradientLoop::in_memory_order(dimensions);
}

ZipKernel derivative_of(const NodeView& node, const TrainingKernels& kernels) {
  if (node.name() == "gelu_backward") {
    return node.text("approximation") == "tanh" ? kernels.gelu_tanh_backward
                                                : kernels.gelu_backward;
  }
  return node.name() == "relu_backward" ? kernels.relu_backward : kernels.silu_backward;
}

class ActivationBackwardPlan final : public Plan {
 public:
  ActivationBackwardPlan(const NodeView& node, const Kernels& kernels)
      : loop_(contiguous_runs(gradient_operands(node))),
        kernel_(derivative_of(node, kernels.training)) {}

  // Units keep each element in the same lane, and so in the same instructions, whoever runs it.
  void run(const Operands& operands, Team& team) const override {
    constexpr int64_t unit = 1024;
    const int64_t units = divide_up(loop_.count(), unit);
    team.for_ranges(units, unit * gradient_element_cost, [&](int64_t first, int64_t last) {
      for (int64_t start = first * unit; start < last * unit; start += unit) {
        const int64_t end = std::min(start + unit, loop_.count());
        loop_.for_each_run(start, end, [&](const GradientLoop::Offsets& at, int64_t length) {
          kernel_(operands.input<float>(0) + at[1], 1, operands.input<float>(1) + at[2], 1,
                  operands.output<float>() + at[0], length);
        });
      }
    });
  }

 private:
  GradientLoop loop_;
  ZipKernel kernel_;
};

class SoftmaxBackwardPlan final : public Plan {
 public:
  SoftmaxBackwardPlan(const NodeView& node, const Kernels& kernels)
      : rows_(loop_over_lines(node, static_cast<uint32_t>(node.integer("axis")))),
        length_(node.output().shape[node.integer("axis")]),
        kernel_(node.name() == "softmax_backward" ? kernels.training.softmax_backward
                                                  : kernels.training.log_softmax_backward) {}

  void run(const Operands& operands, Team& team) const override {
    team.for_ranges(rows_.count(), length_ * gradient_element_cost,
                    [&](int64_t first, int64_t last) {
                      rows_.for_each(first, last, [&](const GradientLoop::Offsets& at) {
                        kernel_(operands.input<float>(0) + at[1], operands.input<float>(1) + at[2],
                                operands.output<float>() + at[0], length_);
                      });
                    });
  }

 private:
  GradientLoop rows_;
  int64_t length_;
  RowGradientKernel kernel_;
};

// Each block of rows has sums of its own in the workspace, which are then added in order.
class RowNormBackwardPlan final : public Plan {
 public:
  RowNormBackwardPlan(const NodeView& node, const Kernels& kernels)
      : rows_(loop_over_lines(node, node.output().rank - 1)),
        length_(node.output(1).shape[0]),
        vectors_(std::ssize(node.outputs()) - 1),
        block_rows_(std::max(least_rows, divide_up(rows_.count(), most_row_blocks))),
        blocks_(divide_up(rows_.count(), block_rows_)),
        epsilon_(node.real("epsilon")),
        has_weight_(node.has_input(2)),
        kernel_(vectors_ == 2 ? kernels.training.layer_norm_backward
                              : kernels.training.rms_norm_backward),
        add_(kernels.elementwise.add) {
    if (has_weight_) {
      require_contiguous(node.input(2), 0, "weight");
    }
    for (const tn_tensor_type& vector : node.outputs().subspan(1)) {
      require_contiguous(vector, 0, "each result");
    }
  }

  uint64_t workspace_size() const override { return blocks_ * block_size() * sizeof(float); }

  void run(const Operands& operands, Team& team) const override {
    const int64_t cost = block_rows_ * length_ * gradient_element_cost;
    team.for_ranges(blocks_, cost, [&](int64_t first, int64_t last) {
      for (int64_t block = first; block < last; ++block) {
        run_block(operands, block);
      }
    });
    for (int64_t vector = 0; vector < vectors_; ++vector) {
      const float* sums = operands.workspace<float>() + vector * length_;
      auto* total = operands.output<float>(1 + vector);
      std::copy_n(sums, length_, total);
      for (int64_t block = 1; block < blocks_; ++block) {
        add_(total, 1, sums + block * block_size(), 1, total, length_);
      }
    }
  }

 private:
  // Enough to repay clearing and adding a block's sums, in few enough blocks to add on one thread.
  static constexpr int64_t least_rows = 16;
  static constexpr int64_t most_row_blocks = 128;

  int64_t block_size() const { return vectors_ * length_; }

  void run_block(const Operands& operands, int64_t block) const {
    float* sums = operands.workspace<float>() + block * block_size();
    std::fill_n(sums, block_size(), 0.0F);
    const int64_t end = std::min((block + 1) * block_rows_, rows_.count());
    rows_.for_each(block * block_rows_, end, [&](const GradientLoop::Offsets& at) {
      kernel_({.count = length_,
               .x = operands.input<float>(0) + at[1],
               .gradient = operands.input<float>(1) + at[2],
               .weight = has_weight_ ? operands.input<float>(2) : nullptr,
               .epsilon = epsilon_,
               .result = operands.output<float>() + at[0],
               .weight_sums = sums,
               .bias_sums = sums + length_});
    });
  }

  GradientLoop rows_;
  int64_t length_;
  int64_t vectors_;  // the results after the first
  int64_t block_rows_;
  int64_t blocks_;
  double epsilon_;
  bool has_weight_;
  void (*kernel_)(const NormGradientRow& row);
  ZipKernel add_;
};

// A thread takes rows of the table and looks through all the indices, so each row adds its
// gradients in their own order.
class EmbeddingBackwardPlan final : public Plan {
 public:
  EmbeddingBackwardPlan(const NodeView& node, const Kernels& kernels)
      : lookups_(Loop::dimensions_of({&node.input(1), &node.input(0)})),
        index_dtype_(node.input(1).dtype),
        rows_(node.output().shape[0]),
        width_(node.output().shape[1]),
        padding_(node.integer("padding_index")),
        add_(kernels.elementwise.add) {
    require_f32(node);
    require_contiguous(node.input(0), node.input(0).rank - 1, "gradient");
    if (!is_row_major(node.output())) {
      driver::unsupported("the tuned kernel needs a dense result");
    }
  }

  void run(const Operands& operands, Team& team) const override {
    for_each_lookup(operands, [&](int64_t row, const float* /*gradient*/) {
      if (row < 0 || row >= rows_) {
        driver::fail(TN_ERROR_OUT_OF_RANGE, "index {} is out of range for {} rows", row, rows_);
      }
    });
    auto* table = operands.output<float>();
    const int64_t cost = (1 + lookups_.count() / rows_) * width_ * element_size(TN_F32);
    team.for_ranges(rows_, cost, [&](int64_t first, int64_t last) {
      std::fill(table + first * width_, table + last * width_, 0.0F);
      for_each_lookup(operands, [&](int64_t row, const float* gradient) {
        if (row >= first && row < last && row != padding_) {
          add_(table + row * width_, 1, gradient, 1, table + row * width_, width_);
        }
      });
    });
  }

 private:
  using Loop = StridedLoop<2>;  // the indices, the rows of the gradient

  template <typename Body>
  void for_each_lookup(const Operands& operands, const Body& body) const {
    lookups_.for_each(0, lookups_.count(), [&](const Loop::Offsets& at) {
      body(read_index(operands.input(1), index_dtype_, at[0]), operands.input<float>(0) + at[1]);
    });
  }

  Loop lookups_;
  tn_dtype index_dtype_;
  int64_t rows_;
  int64_t width_;
  int64_t padding_;
  ZipKernel add_;
};

}  // namespace

std::span<const Operator> gradient_operators() {
  static constexpr auto operators = std::to_array<Operator>({
      {{"relu_backward", "", 1, 2}, make_plan<ActivationBackwardPlan>},
      {{"gelu_backward", "approximation", 1, 2}, make_plan<ActivationBackwardPlan>},
      {{"silu_backward", "", 1, 2}, make_plan<ActivationBackwardPlan>},
      {{"softmax_backward", "axis", 1, 2}, make_plan<SoftmaxBackwardPlan>},
      {{"log_softmax_backward", "axis", 1, 2}, make_plan<SoftmaxBackwardPlan>},
      {{"layer_norm_backward", "epsilon", 1, 3}, make_plan<RowNormBackwardPlan>},
      {{"rms_norm_backward", "epsilon", 1, 3}, make_plan<RowNormBackwardPlan>},
      {{"embedding_backward", "rows padding_index", 1, 2}, make_plan<EmbeddingBackwardPlan>},
  });
  return operators;
}

}  // namespace tenon::cpu
