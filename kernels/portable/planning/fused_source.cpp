// Writes the source of a fused group's kernel. A step's instructions become one loop, whose values
// stay in registers.
#include <fmt/core.h>

#include <algorithm>

#include "kernels/portable/planning/fused_schedule.h"

namespace tenon::portable {
namespace {

const char* dtype_text(tn_dtype dtype) {
  if (dtype == TN_F16 || dtype == TN_BF16) {
    return dtype == TN_F16 ? "TN_F16" : "TN_BF16";
  }
  return dtype == TN_BOOL ? "TN_BOOL" : "TN_F32";
}

class SourceWriter {
 public:
  explicit SourceWriter(const FusedSchedule& schedule)
      : schedule_(schedule), instructions_(schedule.instructions) {}

  std::string run() {
    line("#include \"kernels/portable/sweeps.h\"");
    open("typedef struct");
    line(fmt::format("tn_number tiles[{}][{}];", schedule_.tile_slots, schedule_.tile_size));
    if (schedule_.row_slots != 0) {
      line(fmt::format("tn_number rows[{}][{}];", schedule_.row_slots, schedule_.row_capacity));
    }
    close(" Scratch;");
    open(
        "TN_FUNCTION void fused(const tn_context* context, const FusedArguments* arguments, "
        "TN_LOCAL Scratch* scratch)");
    write_literals();
    write_sweeps();
    close();
    line("TN_KERNEL(fused, FusedArguments, Scratch)");
    return std::move(text_);
  }

 private:
  void line(std::string_view content) { text_.append(2 * depth_, ' ').append(content) += '\n'; }

  void open(const std::string& head) {
    line(head + " {");
    ++depth_;
  }

  void close(const std::string& tail = "") {
    --depth_;
    line("}" + tail);
  }

  int count() const { return static_cast<int>(instructions_.size()); }

  std::string slot(int value) const {
    const ScheduledInstruction& maker = instructions_[value];
    return fmt::format("scratch->{}[{}]", maker.is_per_row ? "rows" : "tiles", maker.slot);
  }

  std::string element(int value) const {
    return slot(value) + (instructions_[value].is_per_row ? "[row]" : "[item]");
  }

  void write_literals() {
    for (int value = 0; value < count(); ++value) {
      if (instructions_[value].operation == TILE_LITERAL) {
        line(fmt::format("const tn_number literal{0} = literal_of(arguments->words[{0}]);", value));
      }
    }
  }

  // Without a reduction there is one sweep, and so no barrier under a condition.
  void write_sweeps() {
    const bool has_passes = schedule_.pass_count() > 1;
    line("Sweep sweep = first_sweep(context, arguments);");
    if (has_passes) {
      open(fmt::format("for (; sweep.pass < {}; sweep = next_sweep(arguments, sweep))",
                       schedule_.pass_count()));
    }
    for (int first = 0, end = 0; first < count(); first = end) {
      const ScheduledInstruction& leader = instructions_[first];
      while (end < count() && instructions_[end].step == leader.step) {
        ++end;
      }
      if (has_passes) {
        open(fmt::format("if (is_due(sweep, {}, {}, {}, {}))", leader.operation, leader.is_per_row,
                         leader.pass, leader.last_pass));
      }
      write_step(first, end);
      if (has_passes) {
        close();
      }
    }
    if (has_passes) {
      close();
    }
  }

  void write_step(int first, int end) {
    const ScheduledInstruction& leader = instructions_[first];
    const std::string buffer =
        fmt::format("context->buffers[{}], {}", leader.operand, dtype_text(leader.dtype));
    const std::string window =
        fmt::format("window_of(arguments, sweep, {}, {})", leader.operand, leader.is_per_row);
    if (leader.operation == TILE_LOAD) {
      line(fmt::format("tn_read({}, {}, {});", slot(first), buffer, window));
    } else if (leader.operation == TILE_STORE) {
      line(fmt::format("tn_write({}, {}, {});", buffer, slot(leader.sources[0]), window));
    } else if (is_reduction(leader.operation)) {
      line(fmt::format("reduce_chunk({}, sweep, {}, {});", leader.operation, slot(first),
                       slot(leader.sources[0])));
    } else {
      write_loop(first, end);
    }
  }

  void write_loop(int first, int end) {
    const auto is_spread = [](const TileInstruction& each) {
      return each.operation == TILE_SPREAD;
    };
    if (instructions_[first].is_per_row) {
      open("TN_FOR (row, sweep.tile.rows)");
    } else if (std::any_of(instructions_.begin() + first, instructions_.begin() + end, is_spread)) {
      open("TN_FOR_2D (row, column, sweep.tile.rows, sweep.columns)");
      line("const int item = row * sweep.columns + column;");
    } else {
      open("TN_FOR (item, sweep.tile.rows * sweep.columns)");
    }
    for (int value = first; value < end; ++value) {
      line(fmt::format("const tn_number value{} = {};", value, expression(value, first)));
    }
    // These come last, since one may take the slot of a value that the step reads.
    for (int value = first; value < end; ++value) {
      if (instructions_[value].slot != no_value) {
        line(fmt::format("{} = value{};", element(value), value));
      }
    }
    close();
  }

  // Values from `first_in_step` on are in variables.
  std::string expression(int value, int first_in_step) const {
    const ScheduledInstruction& instruction = instructions_[value];
    const auto source = [&](size_t index) -> std::string {
      const int given = instruction.sources[index];
      if (given == no_value) {
        return "0";
      }
      return given >= first_in_step ? fmt::format("value{}", given) : element(given);
    };
    if (instruction.operation == TILE_LITERAL) {
      return fmt::format("literal{}", value);
    }
    if (instruction.operation == TILE_SPREAD) {
      return source(0);
    }
    const std::string result = fmt::format("compute({}, {}, {}, {})", instruction.operation,
                                           source(0), source(1), source(2));
    return instruction.dtype == TN_F32
               ? result
               : fmt::format("tn_round_to({}, {})", result, dtype_text(instruction.dtype));
  }

  const FusedSchedule& schedule_;
  const std::vector<ScheduledInstruction>& instructions_;
  std::string text_;
  size_t depth_ = 0;
};

}  // namespace

std::string generate_source(const FusedSchedule& schedule) {
  return SourceWriter(schedule).run();
}

}  // namespace tenon::portable
