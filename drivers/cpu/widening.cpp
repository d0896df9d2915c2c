#include "drivers/cpu/widening.h"

#include <numeric>

#include "drivers/cpu/strided_loop.h"

namespace tenon::cpu {
namespace {

// Each operator, with the inputs that its f32 plan takes in 16 bits as a set of bits.
constexpr uint32_t weight = 0b10;
constexpr uint32_t key_and_value = 0b110;
constexpr auto widened_operators = std::to_array<std::pair<std::string_view, uint32_t>>({
    {"adamw_step", 0},
    {"attention", key_and_value},
    {"average_pool", 0},
    {"batch_norm_backward", 0},
    {"batch_norm_training", 0},
    {"convolution", weight},
    {"convolution_backward_weight", 0},
    {"convolution_transposed", weight},
    {"dropout", 0},
    {"embedding_backward", 0},
    {"fused_convolution", weight},
    {"gelu_backward", 0},
    {"layer_norm_backward", 0},
    {"linear", weight},
    {"log_softmax_backward", 0},
    {"matmul", weight},
    {"max_pool", 0},
    {"max_pool_backward", 0},
    {"max_pool_indices", 0},
    {"relu_backward", 0},
    {"rms_norm_backward", 0},
    {"rotary", 0},
    {"sgd_step", 0},
    {"silu_backward", 0},
    {"softmax_backward", 0},
    {"unscale", 0},
});
constexpr size_t most_widened_operands = 10;  // the inputs of adamw_step
constexpr int64_t widening_cost = 8;

auto find_entry(std::string_view name) {
  return std::ranges::find(widened_operators, name, [](const auto& entry) { return entry.first; });
}

bool is_narrow(tn_dtype dtype) {
  return dtype == TN_F16 || dtype == TN_BF16;
}

// The same tensor in f32, in the same order and with the same repeats, but without gaps.
tn_tensor_type widened_type(const tn_tensor_type& type) {
  std::vector<uint32_t> axes(type.rank);
  std::iota(axes.begin(), axes.end(), 0);
  std::ranges::sort(axes, {}, [&](uint32_t axis) { return type.strides[axis]; });
  tn_tensor_type wide = type;
  wide.dtype = TN_F32;
  int64_t stride = 1;
  for (const uint32_t axis : axes) {
    if (type.shape[axis] > 1 && type.strides[axis] != 0) {
      wide.strides[axis] = stride;
      stride *= type.shape[axis];
    }
  }
  return wide;
}

// One operand, and its f32 twin in the workspace.
class Twin {
 public:
  Twin(const tn_tensor_type& type, uint64_t offset, const Kernels& kernels)
      : type_(widened_type(type)),
        loop_(loop_over(type_, type)),
        offset_(offset),
        widen_(for_dtype(kernels.conversion.to_f32, type.dtype)),
        narrow_(for_dtype(kernels.conversion.from_f32, type.dtype)) {
    if (loop_.inner().strides[1] > 1) {
      driver::unsupported("the tuned kernel needs 16-bit operands with a contiguous axis");
    }
  }

  const tn_tensor_type& type() const { return type_; }
  uint64_t end() const { return offset_ + whole_lines(loop_.count() * sizeof(float)); }
  tn_driver_binding within(tn_driver_binding workspace) const {
    return {workspace.buffer, workspace.offset + offset_};
  }

  void widen(const uint16_t* input, std::byte* workspace, Team& team) const {
    auto* wide = reinterpret_cast<float*>(workspace + offset_);
    for_each_run(team, [&](const Loop::Offsets& at, int64_t length) {
      widen_(input + at[1], wide + at[0], length);
    });
  }

  void narrow(const std::byte* workspace, uint16_t* result, Team& team) const {
    const auto* wide = reinterpret_cast<const float*>(workspace + offset_);
    for_each_run(team, [&](const Loop::Offsets& at, int64_t length) {
      narrow_(wide + at[0], result + at[1], length);
    });
  }

 private:
  using Loop = StridedLoop<2>;  // the twin, the operand

  static Loop loop_over(const tn_tensor_type& wide, const tn_tensor_type& type) {
    auto dimensions = Loop::dimensions_of({&wide, &type});
    std::erase_if(dimensions, [](const Loop::Dimension& each) { return each.strides[0] == 0; });
    return Loop::in_memory_order(dimensions);
  }

  template <typename Body>
  void for_each_run(Team& team, const Body& body) const {
    team.for_ranges(loop_.count(), widening_cost,
                    [&](int64_t first, int64_t last) { loop_.for_each_run(first, last, body); });
  }

  tn_tensor_type type_;
  Loop loop_;
  uint64_t offset_;
  MapKernel widen_;
  MapKernel narrow_;
};

// The workspace holds the twins, and then what the f32 plan needs.
class WidenedPlan final : public Plan {
 public:
  WidenedPlan(tn_driver_node node, const Operator& entry, const Kernels& kernels) {
    const NodeView narrow(node);
    inputs_ = add_twins(narrow.inputs(), find_entry(node.name)->second, kernels);
    outputs_ = add_twins(narrow.outputs(), 0, kernels);
    node.inputs = inputs_.types.data();
    node.outputs = outputs_.types.data();
    plan_ = entry.plan(NodeView(node), kernels);
  }

  uint64_t workspace_size() const override { return end_ + plan_->workspace_size(); }

  void run(const Operands& operands, Team& team) const override {
    for (const auto& [index, twin] : inputs_.twins) {
      twin.widen(operands.input<uint16_t>(index), operands.workspace<std::byte>(), team);
    }
    tn_driver_launch launch = operands.launch();
    const auto inputs = inputs_.bind(launch.inputs, launch.workspace);
    const auto outputs = outputs_.bind(launch.outputs, launch.workspace);
    launch.inputs = inputs.data();
    launch.outputs = outputs.data();
    launch.workspace.offset += end_;
    plan_->run(Operands(launch), team);
    for (const auto& [index, twin] : outputs_.twins) {
      twin.narrow(operands.workspace<std::byte>(), operands.output<uint16_t>(index), team);
    }
  }

 private:
  // The inputs or the outputs, as the f32 plan has them.
  struct Side {
    std::array<tn_driver_binding, most_widened_operands> bind(const tn_driver_binding* given,
                                                              tn_driver_binding workspace) const {
      std::array<tn_driver_binding, most_widened_operands> bindings{};
      std::copy_n(given, types.size(), bindings.begin());
      for (const auto& [index, twin] : twins) {
        bindings[index] = twin.within(workspace);
      }
      return bindings;
    }

    std::vector<tn_tensor_type> types;
    std::vector<std::pair<size_t, Twin>> twins;
  };

  Side add_twins(std::span<const tn_tensor_type> types, uint32_t kept, const Kernels& kernels) {
    Side side{.types = {types.begin(), types.end()}};
    for (size_t index = 0; index < types.size(); ++index) {
      if (is_narrow(types[index].dtype) && (kept >> index & 1) == 0) {
        const Twin twin(types[index], end_, kernels);
        side.types[index] = twin.type();
        side.twins.emplace_back(index, twin);
        end_ = twin.end();
      }
    }
    return side;
  }

  uint64_t end_ = 0;  // of the twins
  Side inputs_;
  Side outputs_;
  PlanPointer plan_;
};

}  // namespace

bool is_widened(const NodeView& node) {
  return find_entry(node.name()) != widened_operators.end() && is_narrow(node.input(0).dtype);
}

PlanPointer plan_widened(const tn_driver_node& node, const Operator& entry,
                         const Kernels& kernels) {
  return std::make_unique<WidenedPlan>(node, entry, kernels);
}

}  // namespace tenon::cpu
