// Activations, arithmetic and casts: a row kernel, run over the operands' contiguous runs.
#include "drivers/cpu/operators.h"
#include "drivers/cpu/strided_loop.h"

namespace tenon::cpu {
namespace {

// Costs of an element, in the units of Team::for_ranges.
constexpr int64_t arithmetic_cost = 8;
constexpr int64_t exponential_cost = 16;
constexpr int64_t scalar_function_cost = 256;

[[noreturn]] void decline_strides() {
  driver::unsupported("the tuned kernel needs operands that are contiguous along the same axis");
}

class MapPlan final : public Plan {
 public:
  MapPlan(const NodeView& node, MapKernel kernel, int64_t cost)
      : loop_(Loop::in_memory_order(Loop::dimensions_of({&node.output(), &node.input(0)}))),
        kernel_(kernel),
        cost_(cost),
        result_size_(element_size(node.output().dtype)),
        x_size_(element_size(node.input(0).dtype)) {
    if (loop_.count() > 1 && loop_.inner().strides != Loop::Offsets{1, 1}) {
      decline_strides();
    }
  }

  void run(const Operands& operands, Team& team) const override {
    const std::byte* x = operands.input(0);
    std::byte* result = operands.output();
    team.for_ranges(loop_.count(), cost_, [&](int64_t first, int64_t last) {
      loop_.for_each_run(first, last, [&](const Loop::Offsets& at, int64_t length) {
        kernel_(x + at[1] * x_size_, result + at[0] * result_size_, length);
      });
    });
  }

 private:
  using Loop = StridedLoop<2>;  // the result, x

  Loop loop_;
  MapKernel kernel_;
  int64_t cost_;
  int64_t result_size_;
  int64_t x_size_;
};

class ZipPlan final : public Plan {
 public:
  ZipPlan(const NodeView& node, ZipKernel kernel, int64_t cost)
      : loop_(Loop::in_memory_order(
            Loop::dimensions_of({&node.output(), &node.input(0), &node.input(1)}))),
        kernel_(kernel),
        cost_(cost) {
    if (std::ranges::max(loop_.inner().strides) > 1) {
      decline_strides();
    }
  }

  void run(const Operands& operands, Team& team) const override {
    const auto* a = operands.input<float>(0);
    const auto* b = operands.input<float>(1);
    auto* result = operands.output<float>();
    const Loop::Offsets& steps = loop_.inner().strides;
    team.for_ranges(loop_.count(), cost_, [&](int64_t first, int64_t last) {
      loop_.for_each_run(first, last, [&](const Loop::Offsets& at, int64_t length) {
        kernel_(a + at[1], steps[1], b + at[2], steps[2], result + at[0], length);
      });
    });
  }

 private:
  using Loop = StridedLoop<3>;  // the result, a, b

  Loop loop_;
  ZipKernel kernel_;
  int64_t cost_;
};

template <MapKernel ElementwiseKernels::* Kernel, int64_t Cost>
PlanPointer plan_map(const NodeView& node, const Kernels& kernels) {
  require_f32(node);
  return std::make_unique<MapPlan>(node, kernels.elementwise.*Kernel, Cost);
}

template <ZipKernel ElementwiseKernels::* Kernel, int64_t Cost>
PlanPointer plan_zip(const NodeView& node, const Kernels& kernels) {
  require_f32(node);
  return std::make_unique<ZipPlan>(node, kernels.elementwise.*Kernel, Cost);
}

PlanPointer plan_gelu(const NodeView& node, const Kernels& kernels) {
  if (node.text("approximation") == "tanh") {
    return plan_map<&ElementwiseKernels::gelu_tanh, exponential_cost>(node, kernels);
  }
  return plan_map<&ElementwiseKernels::gelu, exponential_cost>(node, kernels);
}

MapKernel cast_kernel(tn_dtype from, tn_dtype to, const ConversionKernels& kernels) {
  if (from == TN_F32 && is_computed_as_f32(to)) {
    return for_dtype(kernels.from_f32, to);
  }
  if (to == TN_F32 && is_computed_as_f32(from)) {
    return for_dtype(kernels.to_f32, from);
  }
  if (to == TN_F32 && (from == TN_I32 || from == TN_I64)) {
    return from == TN_I32 ? kernels.i32_to_f32 : kernels.i64_to_f32;
  }
  driver::unsupported(
      "the tuned casts are between f32 and f16 or bf16, and from i32 or i64 to f32");
}

PlanPointer plan_cast(const NodeView& node, const Kernels& kernels) {
  const MapKernel kernel =
      cast_kernel(node.input(0).dtype, node.output().dtype, kernels.conversion);
  return std::make_unique<MapPlan>(node, kernel, arithmetic_cost);
}

constexpr auto operators = std::to_array<Operator>({
    {{"relu", "", 1, 1}, plan_map<&ElementwiseKernels::relu, arithmetic_cost>},
    {{"sigmoid", "", 1, 1}, plan_map<&ElementwiseKernels::sigmoid, exponential_cost>},
    {{"silu", "", 1, 1}, plan_map<&ElementwiseKernels::silu, exponential_cost>},
    {{"gelu", "approximation", 1, 1}, plan_gelu},
    {{"tanh", "", 1, 1}, plan_map<&ElementwiseKernels::tanh, exponential_cost>},
    {{"exp", "", 1, 1}, plan_map<&ElementwiseKernels::exp, exponential_cost>},
    {{"sin", "", 1, 1}, plan_map<&ElementwiseKernels::sin, scalar_function_cost>},
    {{"cos", "", 1, 1}, plan_map<&ElementwiseKernels::cos, scalar_function_cost>},
    {{"add", "", 1, 2}, plan_zip<&ElementwiseKernels::add, arithmetic_cost>},
    {{"sub", "", 1, 2}, plan_zip<&ElementwiseKernels::sub, arithmetic_cost>},
    {{"mul", "", 1, 2}, plan_zip<&ElementwiseKernels::mul, arithmetic_cost>},
    {{"swiglu", "", 1, 2}, plan_zip<&ElementwiseKernels::swiglu, exponential_cost>},
    {{"cast", "dtype", 1, 1}, plan_cast},
});

}  // namespace

std::span<const Operator> elementwise_operators() {
  return operators;
}

}  // namespace tenon::cpu
