#include "drivers/cpu/tile_plan.h"

#include "drivers/cpu/tile_routine.h"

namespace tenon::cpu {
namespace {

using portable::Dimension;
using portable::Space;
using portable::tn_tiling;

// A few values of this size stay in the first cache beside the operands that stream through it, and
// a kernel runs long enough to hide the cost of calling it.
constexpr int64_t tile_size = 1024;
// Rows that lie side by side are taken this many at a time, which uses whole cache lines and lets
// vectors transpose them. Longer rows than the limit would no longer stay in any cache meanwhile.
constexpr int64_t neighbouring_rows = 16;
constexpr int64_t longest_neighbouring_row = 65536;

// A tile of this many elements is worth sharing out alone, and its cost cannot overflow.
constexpr int64_t ample_tile = int64_t{1} << 20;

// Enough for every program but those with rows of many thousands.
struct alignas(64) TileScratch {
  std::array<float, 65536> values;
};

// Each tile has whole rows.
tn_tiling tile_by_rows(Space& space) {
  const Dimension& row = space[0];
  const auto across = std::find_if(space.begin() + 1, space.end(), [&](const Dimension& other) {
    return portable::crosses(row, other);
  });
  int64_t fewest_rows = 1;
  if (across != space.end() && row.size <= longest_neighbouring_row) {
    std::iter_swap(space.begin() + 1, across);
    fewest_rows = neighbouring_rows;
  }
  const int64_t rows = divide_up(std::max<int64_t>(1, tile_size / row.size), fewest_rows);
  return portable::tiling_of(space, row.size, rows * fewest_rows);
}

class TilePlan final : public Plan {
 public:
  TilePlan(portable::TileTask task, const Kernels& kernels)
      : tiling_(portable::works_on_rows(task.program)
                    ? tile_by_rows(task.space)
                    : portable::tile_freely(task.space, tile_size)),
        routine_(task, tiling_, kernels),
        tile_count_(portable::block_count(tiling_)),
        tile_cost_(routine_.cost() * std::min(tiling_.tile_columns * rows(), ample_tile)) {
    std::copy_n(tiling_.shape, tiling_.rank, counts_.begin());
    counts_[0] = divide_up(counts_[0], tiling_.tile_columns);
    counts_[1] = divide_up(counts_[1], tiling_.tile_rows);
    for (const portable::TileInstruction& each : task.program) {
      if (each.operation == portable::TILE_LOAD || each.operation == portable::TILE_STORE) {
        add_operand(task.space, each);
      }
    }
  }

  void run(const Operands& operands, Team& team) const override {
    if (tile_count_ == 1 && routine_.scratch_size() == 0) {
      run_lone_tile(operands);
      return;
    }
    std::atomic<bool> exhausted{false};
    const auto run_range = [&](TileScratch& usual, int64_t first, int64_t last) {
      if (routine_.scratch_size() <= std::ssize(usual.values)) {
        run_tiles(operands, usual.values.data(), first, last);
        return;
      }
      const std::unique_ptr<float[]> large(new (std::nothrow) float[routine_.scratch_size()]);
      if (large == nullptr) {
        exhausted = true;
        return;
      }
      run_tiles(operands, large.get(), first, last);
    };
    for_ranges_with<TileScratch>(team, tile_count_, tile_cost_, run_range);
    if (exhausted) {
      throw std::bad_alloc();
    }
  }

 private:
  using Position = std::array<int64_t, TN_TILING_RANK>;  // in tiles, by dimension

  struct Walk {
    int operand;
    Position steps;  // the bytes from one tile to the next
  };

  int64_t rows() const { return std::min(tiling_.tile_rows, tiling_.shape[1]); }

  void add_operand(const Space& space, const portable::TileInstruction& transfer) {
    output_count_ += transfer.operation == portable::TILE_STORE ? 1 : 0;
    Position& steps = walks_.emplace_back(Walk{transfer.operand}).steps;
    for (size_t dimension = 0; dimension < space.size(); ++dimension) {
      steps[dimension] = space[dimension].strides[transfer.operand] * element_size(transfer.dtype);
    }
    steps[0] *= tiling_.tile_columns;
    steps[1] *= rows();
  }

  // An operator on small tensors, which would spend more on finding its tile than on computing it.
  void run_lone_tile(const Operands& operands) const {
    Tile tile = routine_.start(nullptr);
    tile.columns = tiling_.shape[0];
    tile.rows = tiling_.shape[1];
    for (const Walk& walk : walks_) {
      tile.bases[walk.operand] = start_of(operands, walk.operand);
    }
    routine_.run(tile);
  }

  std::byte* start_of(const Operands& operands, int operand) const {
    return operand < output_count_
               ? operands.output(operand)
               : const_cast<std::byte*>(operands.input(operand - output_count_));
  }

  void run_tiles(const Operands& operands, float* scratch, int64_t first, int64_t last) const {
    Position position{};
    for (int64_t dimension = 0, rest = first; rest != 0; rest /= counts_[dimension++]) {
      position[dimension] = rest % counts_[dimension];
    }
    Tile tile = routine_.start(scratch);
    for (int64_t index = first; index < last; ++index) {
      locate(tile, operands, position);
      routine_.run(tile);
      for (int64_t dimension = 0;
           dimension < tiling_.rank && ++position[dimension] == counts_[dimension]; ++dimension) {
        position[dimension] = 0;
      }
    }
  }

  void locate(Tile& tile, const Operands& operands, const Position& position) const {
    tile.columns =
        std::min(tiling_.tile_columns, tiling_.shape[0] - position[0] * tiling_.tile_columns);
    tile.rows = std::min(tiling_.tile_rows, tiling_.shape[1] - position[1] * tiling_.tile_rows);
    for (const auto& [operand, steps] : walks_) {
      std::byte* base = start_of(operands, operand);
      for (int64_t dimension = 0; dimension < tiling_.rank; ++dimension) {
        base += position[dimension] * steps[dimension];
      }
      tile.bases[operand] = base;
    }
  }

  tn_tiling tiling_;
  TileRoutine routine_;
  int64_t tile_count_;
  int64_t tile_cost_;
  Position counts_{};
  std::vector<Walk> walks_;
  int output_count_ = 0;
};

}  // namespace

PlanPointer plan_tiles(portable::TileTask task, const Kernels& kernels) {
  return std::make_unique<TilePlan>(std::move(task), kernels);
}

}  // namespace tenon::cpu
