#include "drivers/cpu/widening.h"

#include <numeric>

#include "drivers/cpu/strided_loop.h"

namespace tenon::cpu {
namespace {

// Each operator, with the inputs that its f32 plan takes in 16 bits as a set of bits.
constexpr uint32_t weight = 0b10;
constexpr uint32_t key_and_value = 0b110;
constexpr auto widened_operators = std::to_array<std::pair<std::string_view, uint32_t>>({
    {"attention", key_and_value},
    {"average_pool", 0},
    {"convolution", weight},
    {"convolution_transposed", weight},
    {"fused_convolution", weight},
    {"linear", weight},
    {"matmul", weight},
    {"max_pool", 0},
    {"rotary", 0},
});
constexpr size_t most_widened_inputs = 6;  // those of attention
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

// The workspace holds the result's twin, those of the inputs, and then what the f32 plan needs.
class WidenedPlan final : public Plan {
 public:
  WidenedPlan(tn_driver_node node, const Operator& entry, const Kernels& kernels)
      : result_(node.outputs[0], 0, kernels), input_count_(node.input_count), end_(result_.end()) {
    const uint32_t kept = find_entry(node.name)->second;
    std::array<tn_tensor_type, most_widened_inputs> types{};
    for (uint32_t index = 0; index < node.input_count; ++index) {
      types.at(index) = node.inputs[index];
      if (is_narrow(types[index].dtype) && (kept >> index & 1) == 0) {
        const Twin twin(types[index], end_, kernels);
        types[index] = twin.type();
        end_ = twin.end();
        inputs_.emplace_back(index, twin);
      }
    }
    node.inputs = types.data();
    node.outputs = &result_.type();
    plan_ = entry.plan(NodeView(node), kernels);
  }

  uint64_t workspace_size() const override { return end_ + plan_->workspace_size(); }

  void run(const Operands& operands, Team& team) const override {
    tn_driver_launch launch = operands.launch();
    std::array<tn_driver_binding, most_widened_inputs> inputs{};
    std::copy_n(launch.inputs, input_count_, inputs.begin());
    for (const auto& [index, twin] : inputs_) {
      twin.widen(operands.input<uint16_t>(index), operands.workspace<std::byte>(), team);
      inputs[index] = twin.within(launch.workspace);
    }
    const tn_driver_binding result = result_.within(launch.workspace);
    launch.inputs = inputs.data();
    launch.outputs = &result;
    launch.workspace.offset += end_;
    plan_->run(Operands(launch), team);
    result_.narrow(operands.workspace<std::byte>(), operands.output<uint16_t>(), team);
  }

 private:
  Twin result_;
  std::vector<std::pair<uint32_t, Twin>> inputs_;
  uint32_t input_count_;
  uint64_t end_;  // of the twins
  PlanPointer plan_;
};

}  // namespace

bool is_widened(const NodeView& node) {
  return is_narrow(node.output().dtype) && find_entry(node.name()) != widened_operators.end();
}

PlanPointer plan_widened(const tn_driver_node& node, const Operator& entry,
                         const Kernels& kernels) {
  return std::make_unique<WidenedPlan>(node, entry, kernels);
}

}  // namespace tenon::cpu
