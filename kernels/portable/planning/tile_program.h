// A tile program: what a fused group computes, in the one form that the runtime writes and every
// executor reads.
//
// It runs over a shape whose last axis is the row. A value is f32, and has an element either for
// each index of that shape or, if it is per-row, for each row. A bool is 0 or 1.
#pragma once

#include <tenon/driver_kernels.h>

#include <array>
#include <span>
#include <string_view>
#include <vector>

#include "kernels/portable/planning/space.h"

namespace tenon::portable {

#include "kernels/portable/fused_arguments.h"

// A group reaches a kernel as this operator, which is not among those that users can name. Every
// operand has the attribute `shape`; a per-row one has a last axis of 1, or none. The first output
// may overwrite an input.
constexpr tn_driver_operator fused_operator{"fused", "program shape", 1, TN_KERNEL_MAX_BUFFERS - 1};

constexpr int no_value = -1;
using TileSources = std::array<int, 3>;

// Each instruction defines the value that has its position for a number.
//
//   OP_*              the operation on its sources, which are per-row if and only if it is
//   TILE_LOAD         the input `operand`
//   TILE_STORE        writes its source to the output `operand`; these come last
//   TILE_LITERAL      `number`
//   TILE_SPREAD       a per-row source, repeated along its rows
//   TILE_SUM...       a reduction of each row, which is per-row
//   TILE_SOFTMAX...   a function of whole rows; a norm may have a weight and a bias as further
//                     sources, and `number` is its epsilon
struct TileInstruction {
  int operation;
  TileSources sources{no_value, no_value, no_value};
  bool is_per_row = false;
  tn_dtype dtype = TN_F32;  // of the operand; otherwise the float that the result is rounded to
  int operand = 0;          // counting the outputs and then the inputs
  double number = 0;
};

using TileProgram = std::vector<TileInstruction>;

// As the attribute `program`.
std::vector<int64_t> encode(const TileProgram& program);

constexpr bool is_tile_dtype(tn_dtype dtype) {
  return dtype == TN_F32 || dtype == TN_F16 || dtype == TN_BF16 || dtype == TN_BOOL;
}

constexpr bool is_reduction(int operation) {
  return IS_TILE_REDUCTION(operation);
}

// Whether it needs a whole row at once.
constexpr bool works_on_rows(int operation) {
  return operation >= TILE_SUM;
}

bool works_on_rows(const TileProgram& program);

// ---- Writing a program ----

// An operator that a program can hold, when all its operands have tile dtypes.
struct TileOperator {
  tn_driver_operator declaration;
  int operation;
};

std::span<const TileOperator> tile_operators();
// Null if there is none.
const TileOperator* find_tile_operator(std::string_view name);

// A node of such an operator.
struct TileMember {
  const TileOperator& definition;
  tn_dtype source_dtype;  // of its first input
  tn_dtype result_dtype;
  std::string_view choice;  // its attribute `rounding` or `approximation`, if it has one
  double epsilon = 0;
};

// The functions that give an int give a value. Each result is rounded as its node alone would be.
class TileProgramWriter {
 public:
  int load(int operand, tn_dtype dtype, bool is_per_row);
  int literal(double number, bool is_per_row);
  // The value itself, unless it is per-row.
  int spread(int value);
  int apply(const TileMember& member, const TileSources& sources);
  void store(int operand, tn_dtype dtype, int value);

  TileProgram finish();

 private:
  int append(const TileInstruction& instruction);
  int cast(const TileMember& member, int value);

  TileProgram program_;
};

// ---- Running one ----

// A program with its operands' strides. If it works on rows, they are the first dimension, and a
// per-row operand has a stride of 0 there.
struct TileTask {
  TileProgram program;
  Space space;
};

// A node of fused_operator.
struct FusedNode {
  std::span<const int64_t> program;
  std::span<const int64_t> shape;
  std::span<const tn_tensor_type> outputs;
  std::span<const tn_tensor_type> inputs;
};

// Throws Unsupported for a program of another revision.
TileTask fused_task(const FusedNode& node);

// Steps, counted in any unit that rises. A value may take the slot of one whose last use is the
// step that makes it.
struct Lifetime {
  int first;
  int last;
};

// A slot for each, from 0 and as few as can be. They are sorted by their first steps.
std::vector<int> assign_slots(std::span<const Lifetime> lifetimes);

}  // namespace tenon::portable
