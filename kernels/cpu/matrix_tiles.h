// Each matrix product is a tile, whose sums stay in registers, repeated over the result.
#pragma once

#include "kernels/cpu/formats.h"
#include "kernels/cpu/kernels.h"

namespace tenon::cpu::TENON_ISA {

// With 16 registers, 12 sums leave room for a row of the panel and an element of a. With 32, 16
// sums already hide the latency of the multipliers, and more rows of a would compete for the ways
// of the first-level cache when its stride is a power of two.
constexpr int64_t tile_rows = registers == 32 ? 8 : 6;
// Four sums to a row, over two panels, need fewer loads for each product. That counts most on a
// core that two threads share.
constexpr int64_t tile_panels = registers == 32 ? 2 : 1;

void multiply_panel(const Product& product);

// Runs Tile<rows>::run for a number of rows known only at run time, from 1 to `Most`.
template <template <int64_t> typename Tile, int64_t Most, typename... Arguments>
TENON_INLINE void run_tile(int64_t rows, const Arguments&... arguments) {
  if (rows >= Most) {
    Tile<Most>::run(arguments...);
  } else if constexpr (Most > 1) {
    run_tile<Tile, Most - 1>(rows, arguments...);
  }
}

TENON_INLINE void store_sums(const Product& product, int64_t row, int64_t column, Floats sums,
                             int64_t count) {
  if (product.addend != nullptr) {
    sums += load(product.addend + row * product.addend_stride + column, count);
  }
  store(product.c + row * product.c_stride + column, sums, count);
}

// Kept out of line, so that the rare edge of the result costs each tile one call.
[[gnu::noinline]] inline void store_edge(const Product& product, int64_t row, int64_t column,
                                         const Floats* sums, int64_t rows, int64_t vectors) {
  for (int64_t index = 0; index < rows; ++index) {
    for (int64_t first = column; first < product.columns; first += lanes) {
      store_sums(product, row + index, first, sums[index * vectors + (first - column) / lanes],
                 lesser(lanes, product.columns - first));
    }
  }
}

// The sums for `Rows` rows of the result and `Vectors` vectors of its columns.
template <int64_t Rows, int64_t Vectors>
struct Sums {
  Floats values[Rows][Vectors];

  TENON_INLINE void clear() {
    TENON_UNROLL
    for (int64_t index = 0; index < Rows * Vectors; ++index) {
      values[index / Vectors][index % Vectors] = Floats{};
    }
  }

  // Adds a column of a times a row of b. `count` is of the lanes in each of its vectors.
  template <typename Format>
  TENON_INLINE void add_outer_product(const float* a, int64_t a_stride,
                                      const typename Format::Element* b, int64_t count = lanes) {
    Floats b_row[Vectors];
    TENON_UNROLL
    for (int64_t vector = 0; vector < Vectors; ++vector) {
      b_row[vector] = Format::load(b + vector * lanes, count);
    }
    TENON_UNROLL
    for (int64_t row = 0; row < Rows; ++row) {
      const Floats factor = splat(a[row * a_stride]);
      TENON_UNROLL
      for (int64_t vector = 0; vector < Vectors; ++vector) {
        values[row][vector] += factor * b_row[vector];
      }
    }
  }

  TENON_INLINE void add(const Sums& other) {
    TENON_UNROLL
    for (int64_t index = 0; index < Rows * Vectors; ++index) {
      values[index / Vectors][index % Vectors] += other.values[index / Vectors][index % Vectors];
    }
  }

  TENON_INLINE void store(const Product& shared, int64_t row, int64_t column) const {
    if (column + Vectors * lanes > shared.columns) {
      Floats spilled[Rows * Vectors];
      TENON_UNROLL
      for (int64_t index = 0; index < Rows * Vectors; ++index) {
        spilled[index] = values[index / Vectors][index % Vectors];
      }
      store_edge(shared, row, column, spilled, Rows, Vectors);
      return;
    }
    const Product product = shared;  // a copy that the stores cannot alias
    TENON_UNROLL
    for (int64_t index = 0; index < Rows; ++index) {
      float* c = opaque(product.c + (row + index) * product.c_stride + column);
      if (product.addend == nullptr) {
        TENON_UNROLL
        for (int64_t vector = 0; vector < Vectors; ++vector) {
          F32::store(c + vector * lanes, values[index][vector]);
        }
        continue;
      }
      const float* addend = opaque(product.addend + (row + index) * product.addend_stride + column);
      TENON_UNROLL
      for (int64_t vector = 0; vector < Vectors; ++vector) {
        F32::store(c + vector * lanes, values[index][vector] + load(addend + vector * lanes));
      }
    }
  }
};

}  // namespace tenon::cpu::TENON_ISA
