// Fused groups, and the operators that they are made of: elementwise operators, reductions, softmax
// and the norms. One of those alone is a program of one instruction.
#include "drivers/cpu/channel_grid.h"
#include "drivers/cpu/operators.h"
#include "drivers/cpu/strided_loop.h"
#include "drivers/cpu/tile_plan.h"
#include "kernels/portable/planning/planner.h"

namespace tenon::cpu {
namespace {

using portable::Dimension;
using portable::Space;

// One thread takes a whole row, so a few long ones are left to the portable reduction, which shares
// each out.
constexpr int64_t long_row = 65536;
constexpr int64_t few_rows = 16;

// Of an element, in the units of Team::for_ranges.
constexpr int64_t conversion_cost = 8;

// A tile program holds no integers.
class IntegerCastPlan final : public Plan {
 public:
  IntegerCastPlan(const NodeView& node, const ConversionKernels& kernels)
      : loop_(contiguous_runs<2>({&node.output(), &node.input(0)})),
        kernel_(node.input(0).dtype == TN_I32 ? kernels.i32_to_f32 : kernels.i64_to_f32),
        x_size_(element_size(node.input(0).dtype)) {}

  static bool suits(const NodeView& node) {
    const tn_dtype source = node.input(0).dtype;
    return node.name() == "cast" && (source == TN_I32 || source == TN_I64) &&
           node.output().dtype == TN_F32;
  }

  void run(const Operands& operands, Team& team) const override {
    team.for_ranges(loop_.count(), conversion_cost, [&](int64_t first, int64_t last) {
      loop_.for_each_run(first, last, [&](const Loop::Offsets& at, int64_t length) {
        kernel_(operands.input(0) + at[1] * x_size_, operands.output<float>() + at[0], length);
      });
    });
  }

 private:
  using Loop = StridedLoop<2>;  // the result, x

  Loop loop_;
  MapKernel kernel_;
  int64_t x_size_;
};

// The operands of a lone node's program are its result and then its inputs, given or not.
portable::TileProgram program_of(const NodeView& node, const portable::TileOperator& definition) {
  portable::TileMember member{definition, node.input(0).dtype, node.output().dtype};
  const std::string_view attribute = definition.declaration.attributes;
  if (attribute == "rounding" || attribute == "approximation") {
    member.choice = node.text(attribute);
  } else if (attribute == "epsilon") {
    member.epsilon = node.real(attribute);
  }
  portable::TileProgramWriter writer;
  portable::TileSources sources{portable::no_value, portable::no_value, portable::no_value};
  for (int index = 0; index < std::ssize(sources); ++index) {
    if (node.has_input(index)) {
      sources[index] = writer.load(1 + index, node.input(index).dtype, false);
    }
  }
  writer.store(0, member.result_dtype, writer.apply(member, sources));
  return writer.finish();
}

// Over the first input. A norm's weight and bias have only its last axis.
Space space_of(const NodeView& node, const tn_tensor_type& result) {
  Space space = portable::space_of({&node.input(0)});
  for (size_t operand = 0; operand <= node.inputs().size(); ++operand) {
    const tn_tensor_type& type = operand == 0 ? result : node.input(operand - 1);
    for (uint32_t axis = 0; axis < type.rank; ++axis) {
      space[type.rank - 1 - axis].strides.at(operand) = type.strides[axis];
    }
  }
  return space;
}

// The reduced axes become the row.
Space reduction_space(const NodeView& node) {
  constexpr size_t x_operand = 1;
  const std::span<const int64_t> axes = node.integers("axes");
  Space kept = space_of(node, portable::spread_result(node.output(), node.input(0), axes));
  Space reduced;
  for (const int64_t axis : axes) {
    reduced.push_back(portable::remove_axis(kept, axis - std::ssize(reduced)));
  }
  reduced = portable::simplified(std::move(reduced), x_operand);
  if (reduced.size() > 1) {
    driver::unsupported("the tuned kernel needs axes that it can step through as one");
  }
  const Dimension& row = reduced[0];
  if (row.size > long_row &&
      (portable::element_count(kept) < few_rows || row.strides[x_operand] != 1)) {
    driver::unsupported("the tuned kernel takes rows of {} only if they are many and contiguous",
                        row.size);
  }
  return portable::prepended(row, portable::simplified(std::move(kept), x_operand));
}

Space lone_space(const NodeView& node, int operation) {
  if (portable::is_reduction(operation)) {
    return reduction_space(node);
  }
  Space space = space_of(node, node.output());
  if (!portable::works_on_rows(operation)) {
    return simplified(std::move(space));
  }
  const bool is_softmax =
      operation == portable::TILE_SOFTMAX || operation == portable::TILE_LOG_SOFTMAX;
  const Dimension row =
      remove_axis(space, is_softmax ? node.integer("axis") : node.output().rank - 1);
  return prepended(row, simplified(std::move(space)));
}

PlanPointer plan_lone(const NodeView& node, const Kernels& kernels) {
  if (IntegerCastPlan::suits(node)) {
    return std::make_unique<IntegerCastPlan>(node, kernels.conversion);
  }
  if (PlanPointer plan = plan_channel_sums(node, kernels)) {
    return plan;
  }
  const auto is_taken = [](const tn_tensor_type& type) {
    return type.dtype == 0 || portable::is_tile_dtype(type.dtype);
  };
  if (!is_taken(node.output()) || !std::ranges::all_of(node.inputs(), is_taken)) {
    driver::unsupported("the tuned kernel takes only f32, f16, bf16 and bool");
  }
  const portable::TileOperator& definition = *portable::find_tile_operator(node.name());
  return plan_tiles({program_of(node, definition), lone_space(node, definition.operation)},
                    kernels);
}

PlanPointer plan_fused(const NodeView& node, const Kernels& kernels) {
  try {
    const portable::FusedNode fused{node.integers("program"), node.integers("shape"),
                                    node.outputs(), node.inputs()};
    return plan_tiles(portable::fused_task(fused), kernels);
  } catch (const portable::Unsupported& refusal) {
    driver::unsupported("{}", refusal.what());
  }
}

}  // namespace

std::span<const Operator> tile_operators() {
  // Never destroyed, as the catalogue is not.
  static const auto* const operators = [] {
    auto* list = new std::vector<Operator>{{portable::fused_operator, plan_fused}};
    for (const portable::TileOperator& entry : portable::tile_operators()) {
      list->push_back({entry.declaration, plan_lone});
    }
    return list;
  }();
  return *operators;
}

}  // namespace tenon::cpu
