// The compute-bound matrix product, of many rows with panels of f32.
#include "kernels/cpu/matrix_tiles.h"

namespace tenon::cpu::TENON_ISA {
namespace {

constexpr int64_t paired_tile_rows = 6;
// Steps along the depth in each turn of a compute-bound loop.
constexpr int64_t turn_depth = 4;

// Into the second-level cache.
TENON_INLINE void prefetch_for_later(const void* place) {
  __builtin_prefetch(place, 0, 2);
}

// `Fetches` is how many lines of each upcoming panel a turn asks for.
template <int64_t Panels, int64_t Fetches>
struct PanelTiles {
  template <int64_t Rows>
  class Tile {
   public:
    [[gnu::noinline]] static void run(const Product& product, int64_t row, const char* upcoming,
                                      int64_t upcoming_step) {
      Tile tile(product, row);
      const int64_t upcoming_stride = product.upcoming_stride;
      const float* const end = tile.b_[0] + product.depth * panel_width;
      for (int64_t rest = product.depth % turn_depth; rest > 0; --rest) {
        tile.add(0);
        tile.advance(1);
      }
      while (tile.b_[0] != end) {
        TENON_UNROLL
        for (int64_t step = 0; step < turn_depth; ++step) {
          tile.add(step);
          if (step < Fetches) {
            TENON_UNROLL
            for (int64_t panel = 0; panel < Panels; ++panel) {
              prefetch_for_later(upcoming + panel * upcoming_stride);
            }
            upcoming += upcoming_step;
          }
        }
        tile.advance(turn_depth);
      }
      tile.sums_.store(product, row, 0);
    }

   private:
    TENON_INLINE Tile(const Product& product, int64_t row) : a_step_(product.a_depth_stride) {
      sums_.clear();
      TENON_UNROLL
      for (int64_t index = 0; index < Rows; ++index) {
        a_[index] = opaque(product.a + (row + index) * product.a_row_stride);
        const float* c = opaque(product.c + (row + index) * product.c_stride);
        TENON_UNROLL
        for (int64_t column = 0; column < Panels * panel_width;
             column += cache_line / sizeof(float)) {
          prefetch_for_later(c + column);
        }
      }
      TENON_UNROLL
      for (int64_t panel = 0; panel < Panels; ++panel) {
        b_[panel] = static_cast<const float*>(product.b) + panel * product.b_stride;
      }
    }

    // Adds the next column of a times a row of b, `step` past its current one.
    TENON_INLINE void add(int64_t step) {
      Floats b_row[Panels * panel_vectors];
      TENON_UNROLL
      for (int64_t vector = 0; vector < Panels * panel_vectors; ++vector) {
        b_row[vector] =
            load(b_[vector / panel_vectors] + step * panel_width + vector % panel_vectors * lanes);
      }
      TENON_UNROLL
      for (int64_t row = 0; row < Rows; ++row) {
        const Floats factor = splat(a_[row][a_offset_]);
        TENON_UNROLL
        for (int64_t vector = 0; vector < Panels * panel_vectors; ++vector) {
          add_product(sums_.values[row][vector], factor, b_row[vector]);
        }
      }
      a_offset_ = opaque(a_offset_ + a_step_);
    }

    TENON_INLINE void advance(int64_t steps) {
      TENON_UNROLL
      for (const float*& panel : b_) {
        panel = opaque(panel + steps * panel_width);
      }
    }

    Sums<Rows, Panels * panel_vectors> sums_;
    const float* a_[Rows];
    const float* b_[Panels];
    int64_t a_offset_ = 0;
    int64_t a_step_;
  };
};

// Tiles differ by one row at most, since a much smaller one would idle the multipliers.
template <int64_t Panels, int64_t Rows>
void multiply_tiles(const Product& product) {
  const int64_t tiles = (product.rows + Rows - 1) / Rows;
  const int64_t turns = product.depth / turn_depth;
  const int64_t bytes_in_turn = turns == 0 ? 0 : product.upcoming_bytes / (tiles * turns);
  const int64_t fetches = bytes_in_turn < cache_line ? 1 : turn_depth;
  const int64_t step =
      product.upcoming_bytes == 0 ? 0 : lesser(cache_line, bytes_in_turn / fetches + 1);
  const auto* upcoming = static_cast<const char*>(step > 0 ? product.upcoming : product.b);
  const int64_t least_rows = product.rows / tiles;
  const int64_t larger_tiles = product.rows % tiles;
  for (int64_t tile = 0, row = 0; tile < tiles; ++tile) {
    const int64_t rows = tile < larger_tiles ? least_rows + 1 : least_rows;
    if (fetches == 1) {
      run_tile<PanelTiles<Panels, 1>::template Tile, Rows>(rows, product, row, upcoming, step);
    } else {
      run_tile<PanelTiles<Panels, turn_depth>::template Tile, Rows>(rows, product, row, upcoming,
                                                                    step);
    }
    upcoming += step * fetches * turns;
    row += rows;
  }
}

}  // namespace

void multiply_panel(const Product& product) {
  if (product.columns > panel_width) {
    multiply_tiles<tile_panels, paired_tile_rows>(product);
  } else {
    multiply_tiles<1, tile_rows>(product);
  }
}

}  // namespace tenon::cpu::TENON_ISA
