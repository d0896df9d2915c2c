#include "drivers/cpu/tile_routine.h"

namespace tenon::cpu {

// Along which of a tile's dimensions a value changes.
struct Extent {
  bool by_row = false;
  bool by_column = false;

  bool operator==(const Extent&) const = default;
  Extent operator|(Extent other) const {
    return {by_row || other.by_row, by_column || other.by_column};
  }
};

namespace {

using portable::Lifetime;
using portable::Space;
using portable::TileInstruction;
using portable::TileProgram;
using portable::TileTask;
using portable::tn_tiling;

// Costs of an element, in the units of Team::for_ranges.
constexpr int64_t arithmetic_cost = 8;
constexpr int64_t exponential_cost = 16;
constexpr int64_t scalar_function_cost = 256;

constexpr int64_t floats_in_cache_line = 16;

struct Choice {
  int operation;
  TileCall::Kernel kernel;
  int64_t cost = arithmetic_cost;
};

Choice choose_kernel(int operation, const Kernels& kernels) {
  const ElementwiseKernels& common = kernels.elementwise;
  const TileKernels& tile = kernels.tile;
  const Choice choices[] = {
      {portable::OP_NEG, tile.neg},
      {portable::OP_ABS, tile.abs},
      {portable::OP_SIGN, tile.sign},
      {portable::OP_RELU, common.relu},
      {portable::OP_ADD, common.add},
      {portable::OP_SUB, common.sub},
      {portable::OP_MUL, common.mul},
      {portable::OP_DIV, tile.div, exponential_cost},
      {portable::OP_REMAINDER, tile.remainder, scalar_function_cost},
      {portable::OP_REMAINDER_FLOOR, tile.remainder_floor, scalar_function_cost},
      {portable::OP_POW, tile.pow, exponential_cost},
      {portable::OP_MAXIMUM, tile.maximum},
      {portable::OP_MINIMUM, tile.minimum},
      {portable::OP_EQUAL, tile.equal},
      {portable::OP_NOT_EQUAL, tile.not_equal},
      {portable::OP_LESS, tile.less},
      {portable::OP_LESS_EQUAL, tile.less_equal},
      {portable::OP_GREATER, tile.greater},
      {portable::OP_GREATER_EQUAL, tile.greater_equal},
      {portable::OP_SELECT, tile.select},
      {portable::OP_CLAMP, tile.clamp},
      {portable::OP_FLOOR, tile.floor},
      {portable::OP_CEIL, tile.ceil},
      {portable::OP_ROUND, tile.round},
      {portable::OP_SQRT, tile.sqrt, exponential_cost},
      {portable::OP_RSQRT, tile.rsqrt, exponential_cost},
      {portable::OP_EXP, common.exp, exponential_cost},
      {portable::OP_EXPM1, tile.expm1, exponential_cost},
      {portable::OP_LOG, tile.log, exponential_cost},
      {portable::OP_LOG1P, tile.log1p, exponential_cost},
      {portable::OP_SIN, common.sin, scalar_function_cost},
      {portable::OP_COS, common.cos, scalar_function_cost},
      {portable::OP_TANH, common.tanh, exponential_cost},
      {portable::OP_ERF, tile.erf, exponential_cost},
      {portable::OP_IS_NAN, tile.is_nan},
      {portable::OP_SIGMOID, common.sigmoid, exponential_cost},
      {portable::OP_SILU, common.silu, exponential_cost},
      {portable::OP_GELU, common.gelu, exponential_cost},
      {portable::OP_GELU_TANH, common.gelu_tanh, exponential_cost},
      {portable::OP_SWIGLU, common.swiglu, exponential_cost},
      {portable::TILE_SUM, tile.sum},
      {portable::TILE_MEAN, tile.mean},
      {portable::TILE_MAXIMUM, tile.greatest},
      {portable::TILE_MINIMUM, tile.least},
      {portable::TILE_SOFTMAX, TileCall::WholeRows{kernels.row.softmax}, exponential_cost},
      {portable::TILE_LOG_SOFTMAX, TileCall::WholeRows{kernels.row.log_softmax}, exponential_cost},
      {portable::TILE_LAYER_NORM, kernels.row.layer_norm, exponential_cost},
      {portable::TILE_RMS_NORM, kernels.row.rms_norm, exponential_cost},
  };
  const Choice* found = std::ranges::find(choices, operation, &Choice::operation);
  if (found == std::end(choices)) {
    driver::unsupported("there is no tuned kernel for operation {} of a tile program", operation);
  }
  return *found;
}

Extent extent_of(const TilePlace& place) {
  return {place.row_stride != 0, place.column_stride != 0};
}

// Whether a vector kernel can take it as it lies.
bool is_contiguous(const TilePlace& place) {
  return (place.column_stride == 0 ? place.row_stride : place.column_stride) <= 1;
}

}  // namespace

class TileRoutine::Compiler {
 public:
  Compiler(TileRoutine& routine, const TileTask& task, const tn_tiling& tiling,
           const Kernels& kernels)
      : routine_(routine),
        program_(task.program),
        space_(task.space),
        rows_(std::min(tiling.tile_rows, tiling.shape[1])),
        columns_(tiling.tile_columns),
        kernels_(kernels) {}

  void run() {
    for (const TileInstruction& instruction : program_) {
      values_.push_back(compile(instruction));
    }
    lay_out_scratch();
  }

 private:
  TilePlace compile(const TileInstruction& instruction) {
    switch (instruction.operation) {
      case portable::TILE_LOAD:
        return load(instruction);
      case portable::TILE_STORE:
        return store(instruction);
      case portable::TILE_LITERAL:
        routine_.literals_.push_back(static_cast<float>(instruction.number));
        return {TilePlace::literals, std::ssize(routine_.literals_) - 1};
      case portable::TILE_SPREAD:
        return values_[instruction.sources[0]];
      default:
        return compute(instruction);
    }
  }

  TilePlace operand_place(const TileInstruction& transfer) const {
    return {.base = transfer.operand,
            .row_stride = rows_ == 1 ? 0 : space_[1].strides.at(transfer.operand),
            .column_stride = space_[0].strides.at(transfer.operand),
            .element_size = element_size(transfer.dtype)};
  }

  // Until the scratch is laid out, its offset is its number among the temporaries.
  TilePlace temporary(Extent extent) {
    const auto now = static_cast<int>(routine_.calls_.size());
    temporaries_.push_back({extent, {now, now}});
    const int64_t row_size = extent.by_column ? columns_ : 1;
    return {TilePlace::scratch, std::ssize(temporaries_) - 1, extent.by_row ? row_size : 0,
            extent.by_column ? 1 : 0};
  }

  TilePlace call(TileCall made, int64_t cost = arithmetic_cost) {
    const auto is_one_run = [&](const TilePlace& place) {
      return place.row_stride == place.column_stride * columns_;
    };
    made.joins_rows = is_one_run(made.target) && std::ranges::all_of(made.sources, is_one_run);
    for (const TilePlace& source : made.sources) {
      if (source.base == TilePlace::scratch) {
        temporaries_[source.offset].lifetime.last = static_cast<int>(routine_.calls_.size());
      }
    }
    routine_.calls_.push_back(made);
    routine_.cost_ += cost;
    return made.target;
  }

  // With its repeats written out, as far as `extent` asks.
  TilePlace expanded(const TilePlace& value, Extent extent) {
    extent = extent | extent_of(value);
    return extent == extent_of(value)
               ? value
               : call({kernels_.conversion.block_to_f32.f32, temporary(extent), {value}});
  }

  TilePlace load(const TileInstruction& instruction) {
    const TilePlace input = operand_place(instruction);
    if (instruction.dtype == TN_F32 && is_contiguous(input)) {
      return input;
    }
    const TilePlace value = temporary(extent_of(input));
    if (instruction.dtype != TN_BOOL) {
      return call({for_dtype(kernels_.conversion.block_to_f32, instruction.dtype), value, {input}});
    }
    call({kernels_.conversion.block_of_bools_to_f32, value, {input}});
    return call({kernels_.tile.is_nonzero, value, {value}});
  }

  TilePlace store(const TileInstruction& instruction) {
    const TilePlace output = operand_place(instruction);
    const TilePlace value = values_[instruction.sources[0]];
    if (value.base == output.base) {
      return output;
    }
    const MapKernel convert = instruction.dtype == TN_BOOL
                                  ? kernels_.tile.to_bool
                                  : for_dtype(kernels_.conversion.from_f32, instruction.dtype);
    return call({TileCall::Write{convert}, output, {expanded(value, extent_of(output))}});
  }

  // For the value that is being compiled.
  TilePlace choose_target(Extent extent) {
    const size_t value = values_.size();
    for (const TileInstruction& user : std::span(program_).subspan(value + 1)) {
      if (user.operation != portable::TILE_STORE || user.sources[0] != static_cast<int>(value)) {
        continue;
      }
      // The first output may lie over an input, which a later instruction would still read.
      const bool is_safe =
          user.operand != 0 || program_[value + 1].operation == portable::TILE_STORE;
      const TilePlace output = operand_place(user);
      if (is_safe && user.dtype == TN_F32 && is_contiguous(output) && extent_of(output) == extent) {
        return output;
      }
    }
    return temporary(extent);
  }

  TilePlace compute(const TileInstruction& instruction) {
    const int operation = instruction.operation;
    std::array<TilePlace, 3> sources;
    Extent extent;
    for (size_t index = 0; index < sources.size(); ++index) {
      if (const int source = instruction.sources[index]; source != portable::no_value) {
        sources[index] =
            expanded(values_[source], {.by_column = portable::works_on_rows(operation)});
        extent = extent | extent_of(sources[index]);
      }
    }
    extent.by_column = extent.by_column && !portable::is_reduction(operation);
    const MapKernel round = for_dtype(kernels_.tile.round_to, instruction.dtype);
    // A cast that is left to its store needs no call, unless another store could overwrite its
    // input.
    if (operation == portable::OP_COPY && instruction.dtype == TN_F32 &&
        (sources[0].base == TilePlace::scratch || program_.back().operand == 0)) {
      return sources[0];
    }
    const TilePlace target = choose_target(extent);
    if (operation == portable::OP_COPY) {
      return call({round, target, sources});
    }
    const Choice choice = choose_kernel(operation, kernels_);
    call({choice.kernel, target, sources, instruction.number}, choice.cost);
    return instruction.dtype == TN_F32 ? target : call({round, target, {target}});
  }

  // Only values of one extent share a slot, since a kernel can overwrite no other source.
  void lay_out_scratch() {
    std::vector<int64_t> offsets(temporaries_.size());
    for (const Extent extent : {Extent{true, true}, {false, true}, {true, false}, {false, false}}) {
      std::vector<size_t> numbers;
      std::vector<Lifetime> lifetimes;
      for (size_t number = 0; number < temporaries_.size(); ++number) {
        if (temporaries_[number].extent == extent) {
          numbers.push_back(number);
          lifetimes.push_back(temporaries_[number].lifetime);
        }
      }
      const int64_t count = (extent.by_row ? rows_ : 1) * (extent.by_column ? columns_ : 1);
      const int64_t size = divide_up(count, floats_in_cache_line) * floats_in_cache_line;
      const int64_t start = routine_.scratch_size_;
      const std::vector<int> slots = assign_slots(lifetimes);
      for (size_t index = 0; index < slots.size(); ++index) {
        offsets[numbers[index]] = start + slots[index] * size;
        routine_.scratch_size_ = std::max(routine_.scratch_size_, offsets[numbers[index]] + size);
      }
    }
    const auto settle = [&](TilePlace& place) {
      place.offset = place.base == TilePlace::scratch ? offsets[place.offset] : place.offset;
    };
    for (TileCall& each : routine_.calls_) {
      settle(each.target);
      std::ranges::for_each(each.sources, settle);
    }
  }

  struct Temporary {
    Extent extent;
    Lifetime lifetime;  // in calls
  };

  TileRoutine& routine_;
  const TileProgram& program_;
  const Space& space_;
  int64_t rows_;
  int64_t columns_;
  const Kernels& kernels_;
  std::vector<TilePlace> values_;
  std::vector<Temporary> temporaries_;
};

TileRoutine::TileRoutine(const TileTask& task, const tn_tiling& tiling, const Kernels& kernels)
    : full_width_(tiling.tile_columns) {
  Compiler(*this, task, tiling, kernels).run();
}

Tile TileRoutine::start(float* scratch) const {
  Tile tile;
  tile.bases[TilePlace::none] = nullptr;
  tile.bases[TilePlace::scratch] = reinterpret_cast<std::byte*>(scratch);
  tile.bases[TilePlace::literals] =
      reinterpret_cast<std::byte*>(const_cast<float*>(literals_.data()));
  return tile;
}

void TileRoutine::run(const Tile& tile) const {
  for (const TileCall& call : calls_) {
    call.run(tile, tile.columns == full_width_);
  }
}

}  // namespace tenon::cpu
