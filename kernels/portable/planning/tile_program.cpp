#include "kernels/portable/planning/tile_program.h"

#include <algorithm>
#include <bit>

#include "kernels/portable/planning/planner.h"

namespace tenon::portable {
namespace {

// The attribute is the revision, and then this many integers for each instruction.
constexpr size_t encoded_size = 8;

// On 0 and 1, `and` is the minimum, `or` the maximum, and `not` a comparison with 0.
constexpr TileOperator operator_table[] = {
    {{"cast", "dtype", 1, 1}, OP_COPY},
    {{"neg", "", 1, 1}, OP_NEG},
    {{"abs", "", 1, 1}, OP_ABS},
    {{"sign", "", 1, 1}, OP_SIGN},
    {{"floor", "", 1, 1}, OP_FLOOR},
    {{"ceil", "", 1, 1}, OP_CEIL},
    {{"round", "", 1, 1}, OP_ROUND},
    {{"sqrt", "", 1, 1}, OP_SQRT},
    {{"rsqrt", "", 1, 1}, OP_RSQRT},
    {{"exp", "", 1, 1}, OP_EXP},
    {{"expm1", "", 1, 1}, OP_EXPM1},
    {{"log", "", 1, 1}, OP_LOG},
    {{"log1p", "", 1, 1}, OP_LOG1P},
    {{"sin", "", 1, 1}, OP_SIN},
    {{"cos", "", 1, 1}, OP_COS},
    {{"tanh", "", 1, 1}, OP_TANH},
    {{"erf", "", 1, 1}, OP_ERF},
    {{"is_nan", "", 1, 1}, OP_IS_NAN},
    {{"bitwise_not", "", 1, 1}, OP_LOGICAL_NOT},
    {{"add", "", 1, 2}, OP_ADD},
    {{"sub", "", 1, 2}, OP_SUB},
    {{"mul", "", 1, 2}, OP_MUL},
    {{"div", "rounding", 1, 2}, OP_DIV},
    {{"remainder", "rounding", 1, 2}, OP_REMAINDER},
    {{"pow", "", 1, 2}, OP_POW},
    {{"maximum", "", 1, 2}, OP_MAXIMUM},
    {{"minimum", "", 1, 2}, OP_MINIMUM},
    {{"bitwise_and", "", 1, 2}, OP_MINIMUM},
    {{"bitwise_or", "", 1, 2}, OP_MAXIMUM},
    {{"bitwise_xor", "", 1, 2}, OP_NOT_EQUAL},
    {{"equal", "", 1, 2}, OP_EQUAL},
    {{"not_equal", "", 1, 2}, OP_NOT_EQUAL},
    {{"less", "", 1, 2}, OP_LESS},
    {{"less_equal", "", 1, 2}, OP_LESS_EQUAL},
    {{"greater", "", 1, 2}, OP_GREATER},
    {{"greater_equal", "", 1, 2}, OP_GREATER_EQUAL},
    {{"select", "", 1, 3}, OP_SELECT},
    {{"relu", "", 1, 1}, OP_RELU},
    {{"sigmoid", "", 1, 1}, OP_SIGMOID},
    {{"silu", "", 1, 1}, OP_SILU},
    {{"gelu", "approximation", 1, 1}, OP_GELU},
    {{"swiglu", "", 1, 2}, OP_SWIGLU},
    {{"clamp", "", 1, 3}, OP_CLAMP},
    {{"reduce_sum", "axes keep_dims", 1, 1}, TILE_SUM},
    {{"reduce_mean", "axes keep_dims", 1, 1}, TILE_MEAN},
    {{"reduce_max", "axes keep_dims", 1, 1}, TILE_MAXIMUM},
    {{"reduce_min", "axes keep_dims", 1, 1}, TILE_MINIMUM},
    {{"softmax", "axis", 1, 1}, TILE_SOFTMAX},
    {{"log_softmax", "axis", 1, 1}, TILE_LOG_SOFTMAX},
    {{"layer_norm", "epsilon", 1, 3}, TILE_LAYER_NORM},
    {{"rms_norm", "epsilon", 1, 2}, TILE_RMS_NORM},
};

// Whether every result fits in the dtype of the sources.
bool is_exact(int operation) {
  constexpr int exact[] = {OP_NEG,   OP_ABS,       OP_SIGN,     OP_RELU,    OP_FLOOR,
                           OP_CEIL,  OP_ROUND,     OP_MAXIMUM,  OP_MINIMUM, OP_SELECT,
                           OP_CLAMP, TILE_MAXIMUM, TILE_MINIMUM};
  return std::ranges::count(exact, operation) != 0;
}

int operation_of(const TileMember& member) {
  const int operation = member.definition.operation;
  if (operation == OP_GELU && member.choice == "tanh") {
    return OP_GELU_TANH;
  }
  return operation == OP_REMAINDER && member.choice == "floor" ? OP_REMAINDER_FLOOR : operation;
}

TileProgram decode(std::span<const int64_t> integers) {
  if (integers.empty() || integers[0] != TN_PORTABLE_REVISION) {
    throw Unsupported("the tile program is of another revision");
  }
  TileProgram program;
  for (size_t first = 1; first + encoded_size <= integers.size(); first += encoded_size) {
    const auto field = [&](size_t index) { return static_cast<int>(integers[first + index]); };
    program.push_back({.operation = field(0),
                       .sources = {field(1), field(2), field(3)},
                       .is_per_row = field(4) != 0,
                       .dtype = static_cast<tn_dtype>(field(5)),
                       .operand = field(6),
                       .number = std::bit_cast<double>(integers[first + 7])});
  }
  return program;
}

}  // namespace

std::vector<int64_t> encode(const TileProgram& program) {
  std::vector<int64_t> integers{TN_PORTABLE_REVISION};
  for (const auto& [operation, sources, is_per_row, dtype, operand, number] : program) {
    integers.insert(integers.end(), {operation, sources[0], sources[1], sources[2], is_per_row,
                                     dtype, operand, std::bit_cast<int64_t>(number)});
  }
  return integers;
}

bool works_on_rows(const TileProgram& program) {
  return std::ranges::any_of(
      program, [](const TileInstruction& each) { return works_on_rows(each.operation); });
}

std::span<const TileOperator> tile_operators() {
  return operator_table;
}

const TileOperator* find_tile_operator(std::string_view name) {
  for (const TileOperator& entry : operator_table) {
    if (name == entry.declaration.name) {
      return &entry;
    }
  }
  return nullptr;
}

int TileProgramWriter::append(const TileInstruction& instruction) {
  program_.push_back(instruction);
  return static_cast<int>(program_.size()) - 1;
}

int TileProgramWriter::load(int operand, tn_dtype dtype, bool is_per_row) {
  return append(
      {.operation = TILE_LOAD, .is_per_row = is_per_row, .dtype = dtype, .operand = operand});
}

int TileProgramWriter::literal(double number, bool is_per_row) {
  return append({.operation = TILE_LITERAL, .is_per_row = is_per_row, .number = number});
}

int TileProgramWriter::spread(int value) {
  return program_[value].is_per_row ? append({TILE_SPREAD, {value, no_value, no_value}}) : value;
}

int TileProgramWriter::cast(const TileMember& member, int value) {
  const bool is_per_row = program_[value].is_per_row;
  if (member.result_dtype == TN_BOOL) {
    return append({OP_NOT_EQUAL, {value, literal(0, is_per_row), no_value}, is_per_row});
  }
  const bool widens = member.source_dtype == TN_BOOL ||
                      (member.source_dtype != TN_F32 && member.result_dtype == TN_F32);
  return widens ? value
                : append({OP_COPY, {value, no_value, no_value}, is_per_row, member.result_dtype});
}

int TileProgramWriter::apply(const TileMember& member, const TileSources& sources) {
  const int operation = operation_of(member);
  const bool is_per_row = program_[sources[0]].is_per_row || is_reduction(operation);
  if (operation == OP_COPY) {
    return cast(member, sources[0]);
  }
  if (operation == OP_LOGICAL_NOT) {
    return append({OP_EQUAL, {sources[0], literal(0, is_per_row), no_value}, is_per_row});
  }
  const bool rounds = member.result_dtype != TN_BOOL && !is_exact(operation);
  return append({.operation = operation,
                 .sources = sources,
                 .is_per_row = is_per_row,
                 .dtype = rounds ? member.result_dtype : TN_F32,
                 .number = member.epsilon});
}

void TileProgramWriter::store(int operand, tn_dtype dtype, int value) {
  append({TILE_STORE, {value, no_value, no_value}, program_[value].is_per_row, dtype, operand});
}

// A value that is only ever stored in its own dtype is rounded by that.
TileProgram TileProgramWriter::finish() {
  std::vector<bool> needs_rounding(program_.size());
  for (const TileInstruction& user : program_) {
    for (const int source : user.sources) {
      if (source != no_value &&
          (user.operation != TILE_STORE || user.dtype != program_[source].dtype)) {
        needs_rounding[source] = true;
      }
    }
  }
  for (size_t index = 0; index < program_.size(); ++index) {
    const int operation = program_[index].operation;
    if (!needs_rounding[index] && operation != TILE_LOAD && operation != TILE_STORE) {
      program_[index].dtype = TN_F32;
    }
  }
  return std::move(program_);
}

TileTask fused_task(const FusedNode& node) {
  TileProgram program = decode(node.program);
  const std::span<const int64_t> shape = node.shape;
  Space space(shape.size());
  std::ranges::transform(shape, space.rbegin(), [](int64_t size) { return Dimension{size}; });
  for (const TileInstruction& each : program) {
    if (each.operation != TILE_LOAD && each.operation != TILE_STORE) {
      continue;
    }
    const tn_tensor_type& type = each.operation == TILE_STORE
                                     ? node.outputs[each.operand]
                                     : node.inputs[each.operand - node.outputs.size()];
    for (size_t axis = 0; axis < shape.size() - (each.is_per_row ? 1 : 0); ++axis) {
      space[shape.size() - 1 - axis].strides.at(each.operand) = type.strides[axis];
    }
  }
  if (!works_on_rows(program)) {
    return {std::move(program), simplified(std::move(space))};
  }
  const Dimension row = remove_axis(space, std::ssize(shape) - 1);
  return {std::move(program), prepended(row, simplified(std::move(space)))};
}

std::vector<int> assign_slots(std::span<const Lifetime> lifetimes) {
  std::vector<int> slots;
  std::vector<int> busy_until;
  for (const Lifetime& lifetime : lifetimes) {
    auto slot = std::ranges::find_if(busy_until, [&](int last) { return last <= lifetime.first; });
    if (slot == busy_until.end()) {
      slot = busy_until.emplace(slot);
    }
    *slot = lifetime.last;
    slots.push_back(static_cast<int>(slot - busy_until.begin()));
  }
  return slots;
}

}  // namespace tenon::portable
