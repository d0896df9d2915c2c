#include "kernels/portable/planning/fused.h"

#include <algorithm>
#include <bit>
#include <climits>

#include "kernels/portable/planning/family.h"
#include "kernels/portable/planning/fused_schedule.h"

namespace tenon::portable {
namespace {

static_assert(sizeof(FusedArguments) == TN_KERNEL_MAX_ARGUMENT_SIZE);

// Per-row values take at most an eighth of the scratch, and blocks of very short rows stay busy.
constexpr int row_scratch_size = FUSED_SCRATCH_SIZE / 8;
constexpr int most_rows = 128;
// A row that fits in a chunk is read once, which is worth more scratch than a block usually takes.
constexpr int widest_chunk = 2 * TILE_SIZE;

// Spells out the functions of whole rows, in the arithmetic of normalize.h.
class Speller {
 public:
  TileProgram run(const TileProgram& program) {
    std::vector<int> values;
    for (TileInstruction instruction : program) {
      for (int& source : instruction.sources) {
        source = source == no_value ? no_value : values[source];
      }
      values.push_back(spell(instruction));
    }
    return std::move(program_);
  }

 private:
  int append(const TileInstruction& instruction) {
    program_.push_back(instruction);
    return static_cast<int>(program_.size()) - 1;
  }

  int apply(int operation, int a, int b = no_value) {
    const bool is_per_row =
        is_reduction(operation) || (program_[a].is_per_row && operation != TILE_SPREAD);
    return append({operation, {a, b, no_value}, is_per_row});
  }

  int apply_by_row(int operation, int x, int per_row) {
    return apply(operation, x, apply(TILE_SPREAD, per_row));
  }

  int softmax(const TileInstruction& instruction) {
    const int x = instruction.sources[0];
    const int shifted = apply_by_row(OP_SUB, x, apply(TILE_MAXIMUM, x));
    const int powers = apply(OP_EXP, shifted);
    const int total = apply(TILE_SUM, powers);
    return instruction.operation == TILE_SOFTMAX
               ? apply_by_row(OP_DIV, powers, total)
               : apply_by_row(OP_SUB, shifted, apply(OP_LOG, total));
  }

  int norm(const TileInstruction& instruction) {
    auto [x, weight, bias] = instruction.sources;
    if (instruction.operation == TILE_LAYER_NORM) {
      // The second mean recovers what rounding took from a large first one.
      x = apply_by_row(OP_SUB, x, apply(TILE_MEAN, x));
      x = apply_by_row(OP_SUB, x, apply(TILE_MEAN, x));
    }
    const int variance = apply(TILE_MEAN, apply(OP_MUL, x, x));
    const int epsilon =
        append({.operation = TILE_LITERAL, .is_per_row = true, .number = instruction.number});
    x = apply_by_row(OP_MUL, x, apply(OP_RSQRT, apply(OP_ADD, variance, epsilon)));
    x = weight == no_value ? x : apply(OP_MUL, x, weight);
    return bias == no_value ? x : apply(OP_ADD, x, bias);
  }

  int spell(const TileInstruction& instruction) {
    const int operation = instruction.operation;
    if (!works_on_rows(operation)) {
      return append(instruction);
    }
    int value = 0;
    if (is_reduction(operation)) {
      value = apply(operation, instruction.sources[0]);
      value = instruction.dtype == TN_F32 ? value : apply(OP_COPY, value);
    } else {
      const bool is_softmax = operation == TILE_SOFTMAX || operation == TILE_LOG_SOFTMAX;
      value = is_softmax ? softmax(instruction) : norm(instruction);
    }
    program_[value].dtype = instruction.dtype;
    return value;
  }

  TileProgram program_;
};

// Reducing and writing spoil their source, so they get a copy of one that is needed later.
std::vector<ScheduledInstruction> with_copies(const TileProgram& program) {
  std::vector<size_t> last_use(program.size());
  for (size_t index = 0; index < program.size(); ++index) {
    for (const int source : program[index].sources) {
      if (source != no_value) {
        last_use[source] = index;
      }
    }
  }
  std::vector<ScheduledInstruction> result;
  std::vector<int> values;
  int pass = 0;
  for (size_t index = 0; index < program.size(); ++index) {
    TileInstruction instruction = program[index];
    const bool spoils = is_reduction(instruction.operation) || instruction.operation == TILE_STORE;
    const bool needs_copy = spoils && last_use[instruction.sources[0]] > index;
    for (int& source : instruction.sources) {
      source = source == no_value ? no_value : values[source];
    }
    if (needs_copy) {
      const bool is_per_row = result[instruction.sources[0]].is_per_row;
      result.push_back({{OP_COPY, instruction.sources, is_per_row}, pass});
      instruction.sources[0] = static_cast<int>(result.size()) - 1;
    }
    values.push_back(static_cast<int>(result.size()));
    result.push_back({instruction, pass});
    pass += is_reduction(instruction.operation) ? 1 : 0;
  }
  return result;
}

// The parts of a pass, in order.
enum class Part : uint8_t { loads, rows, elements, reduction, stores };

Part part_of(const TileInstruction& instruction) {
  if (instruction.operation == TILE_LOAD || instruction.operation == TILE_STORE) {
    return instruction.operation == TILE_LOAD ? Part::loads : Part::stores;
  }
  if (is_reduction(instruction.operation)) {
    return Part::reduction;
  }
  return instruction.is_per_row ? Part::rows : Part::elements;
}

std::vector<ScheduledInstruction> in_parts(const std::vector<ScheduledInstruction>& instructions) {
  std::vector<ScheduledInstruction> result;
  std::vector<int> values(instructions.size());
  for (int pass = 0; pass <= instructions.back().pass; ++pass) {
    for (const Part part :
         {Part::loads, Part::rows, Part::elements, Part::reduction, Part::stores}) {
      for (size_t index = 0; index < instructions.size(); ++index) {
        if (instructions[index].pass != pass || part_of(instructions[index]) != part) {
          continue;
        }
        values[index] = static_cast<int>(result.size());
        for (int& source : result.emplace_back(instructions[index]).sources) {
          source = source == no_value ? no_value : values[source];
        }
      }
    }
  }
  return result;
}

void number_steps(std::vector<ScheduledInstruction>& instructions, bool merges_steps) {
  for (size_t index = 1; index < instructions.size(); ++index) {
    const Part part = part_of(instructions[index]);
    const bool joins = merges_steps && part == part_of(instructions[index - 1]) &&
                       (part == Part::rows || part == Part::elements);
    instructions[index].step = instructions[index - 1].step + (joins ? 0 : 1);
  }
}

// A step that is run again needs the steps of its sources run again, unless they are per-row.
void find_last_passes(std::vector<ScheduledInstruction>& instructions) {
  std::vector<int> by_step(instructions.back().step + 1);
  for (size_t index = instructions.size(); index-- > 0;) {
    ScheduledInstruction& user = instructions[index];
    user.last_pass = user.is_per_row ? user.pass : std::max(user.pass, by_step[user.step]);
    for (const int source : user.sources) {
      if (source != no_value) {
        int& last_pass = by_step[instructions[source].step];
        last_pass = std::max(last_pass, user.last_pass);
      }
    }
  }
}

// Gives their count. Per-row values share none, since each chunk of a long row needs them again.
int place_values(std::vector<ScheduledInstruction>& instructions, bool is_per_row) {
  std::vector<int> last_steps(instructions.size());
  for (const ScheduledInstruction& user : instructions) {
    for (const int source : user.sources) {
      if (source != no_value) {
        last_steps[source] = user.step;
      }
    }
  }
  std::vector<Lifetime> lifetimes;
  std::vector<ScheduledInstruction*> owners;
  for (size_t index = 0; index < instructions.size(); ++index) {
    ScheduledInstruction& each = instructions[index];
    if (each.is_per_row == is_per_row && last_steps[index] > each.step) {
      lifetimes.push_back({each.step, is_per_row ? INT_MAX : last_steps[index]});
      owners.push_back(&each);
    }
  }
  const std::vector<int> slots = assign_slots(lifetimes);
  for (size_t index = 0; index < slots.size(); ++index) {
    owners[index]->slot = slots[index];
  }
  return slots.empty() ? 0 : std::ranges::max(slots) + 1;
}

tn_i64 word_of(const ScheduledInstruction& instruction, const FusedSchedule& schedule) {
  uint64_t word = 0;
  const auto set = [&](int field, uint64_t value) { word |= value << 8 * field; };
  set(FIELD_OPERATION, instruction.operation);
  set(FIELD_FLAGS, (instruction.is_per_row ? FLAG_PER_ROW : 0) |
                       (instruction.dtype == TN_F16 ? FLAG_F16 : 0) |
                       (instruction.dtype == TN_BF16 ? FLAG_BF16 : 0) |
                       (instruction.dtype == TN_BOOL ? FLAG_BOOL : 0));
  set(FIELD_LAST_PASS, instruction.last_pass);
  set(FIELD_TARGET, std::max(instruction.slot, 0));
  set(FIELD_BUFFER, instruction.operand);
  for (int index = 0; index < std::ssize(instruction.sources); ++index) {
    if (const int source = instruction.sources[index]; source != no_value) {
      set(FIELD_SOURCES + index, std::max(schedule.instructions[source].slot, 0));
    }
  }
  if (instruction.operation == TILE_LITERAL) {
    set(FIELD_SOURCES, std::bit_cast<uint32_t>(static_cast<float>(instruction.number)));
  }
  return static_cast<tn_i64>(word);
}

TileTask task_of(const tn_driver_node& node) {
  const Planning planning(node);
  return fused_task({planning.integers("program"),
                     planning.integers("shape"),
                     {node.outputs, node.output_count},
                     {node.inputs, node.input_count}});
}

std::vector<Place> buffers_of(const tn_driver_node& node) {
  std::vector<Place> buffers;
  for (uint32_t index = 0; index < node.output_count; ++index) {
    buffers.push_back({Place::Kind::output, index});
  }
  for (uint32_t index = 0; index < node.input_count && node.inputs[index].dtype != 0; ++index) {
    buffers.push_back({Place::Kind::input, index});
  }
  return buffers;
}

FusedArguments tiled(Space& space, const FusedSchedule& schedule) {
  FusedArguments arguments{.pass_count = schedule.pass_count(),
                           .tile_size = schedule.tile_size,
                           .row_capacity = schedule.row_capacity,
                           .instruction_count = std::ssize(schedule.instructions)};
  if (schedule.pass_count() == 1) {
    arguments.tiling = tile_freely(space, schedule.tile_size);
    arguments.width = arguments.tiling.tile_columns;
  } else {
    arguments.width = std::min<int64_t>(space[0].size, schedule.tile_size);
    const int64_t rows = std::min(schedule.tile_size, TILE_SIZE) / arguments.width;
    arguments.tiling =
        tiling_of(space, space[0].size, std::clamp<int64_t>(rows, 1, schedule.row_capacity));
  }
  return arguments;
}

Recipe recipe_of(const tn_driver_node& node, Space space, const FusedSchedule& schedule) {
  FusedArguments arguments = tiled(space, schedule);
  const std::vector<Place> buffers = buffers_of(node);
  // Judged as if no dimensions merged, so that what is accepted is accepted with any strides.
  const std::span<const int64_t> shape = Planning(node).integers("shape");
  const int64_t rank =
      std::max<int64_t>(arguments.tiling.rank, std::ssize(shape) - std::ranges::count(shape, 1));
  if (arguments.instruction_count + rank * std::ssize(buffers) > FUSED_WORDS) {
    throw Unsupported("the program and its strides do not fit in a kernel's arguments");
  }
  tn_i64* word = arguments.words;
  for (const ScheduledInstruction& instruction : schedule.instructions) {
    *word++ = word_of(instruction, schedule);
  }
  for (size_t buffer = 0; buffer < buffers.size(); ++buffer) {
    word = std::copy_n(operand_of(space, buffer, 0).strides, arguments.tiling.rank, word);
  }
  const auto words = std::bit_cast<std::array<uint64_t, sizeof(arguments) / 8>>(arguments);
  const auto blocks = static_cast<uint64_t>(block_count(arguments.tiling));
  return {.launches = {{"fused_f32", blocks, buffers, {words.begin(), words.end()}}}};
}

}  // namespace

FusedSchedule::FusedSchedule(const TileProgram& program, bool merges_steps)
    : instructions(in_parts(with_copies(Speller().run(program)))) {
  number_steps(instructions, merges_steps);
  find_last_passes(instructions);
  tile_slots = place_values(instructions, false);
  row_slots = place_values(instructions, true);
  row_capacity = row_slots == 0 ? 0 : std::min(most_rows, row_scratch_size / row_slots);
  tile_size = std::min(row_slots == 0 ? TILE_SIZE : widest_chunk,
                       (FUSED_SCRATCH_SIZE - row_slots * row_capacity) / tile_slots);
}

Recipe plan_interpreted(const tn_driver_node& node) {
  const TileTask task = task_of(node);
  return recipe_of(node, task.space, FusedSchedule(task.program, false));
}

GeneratedRecipe plan_generated(const tn_driver_node& node) {
  const TileTask task = task_of(node);
  const FusedSchedule schedule(task.program, true);
  return {recipe_of(node, task.space, schedule), generate_source(schedule)};
}

}  // namespace tenon::portable
