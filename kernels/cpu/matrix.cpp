// Matrix products. Each kernel is a tile, whose sums stay in registers, repeated over the result.
#include "kernels/cpu/formats.h"
#include "kernels/cpu/kernels.h"

namespace tenon::cpu::TENON_ISA {
namespace {

static_assert(panel_width <= most_panel_width);

// With 16 registers, 12 sums leave room for a row of the panel and an element of a. With 32, 16
// sums already hide the latency of the multipliers, and more rows of a would compete for the ways
// of the first-level cache when its stride is a power of two.
constexpr int64_t tile_rows = registers == 32 ? 8 : 6;
// Four sums to a row, over two panels, need fewer loads for each product. That counts most on a
// core that two threads share.
constexpr int64_t tile_panels = registers == 32 ? 2 : 1;
constexpr int64_t paired_tile_rows = 6;
// Steps along the depth in each turn of a compute-bound loop.
constexpr int64_t turn_depth = 4;
// For the bandwidth-bound tiles with four sums to a row.
constexpr int64_t wide_tile_rows = registers == 32 ? 4 : 3;
// Independent sums for each row in the bandwidth-bound kernels, to hide the adders' latency.
constexpr int64_t chains = 4;
// What limits one core is how many reads from memory it keeps in flight. It asks this far ahead, in
// all. Intel's processors also need the reads spread over several streams, which gains a fifth.
constexpr int64_t prefetch_distance = 8192;
constexpr int64_t streams = 8;

// Into the second-level cache.
TENON_INLINE void prefetch_for_later(const void* place) {
  __builtin_prefetch(place, 0, 2);
}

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
[[gnu::noinline]] void store_edge(const Product& product, int64_t row, int64_t column,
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

void multiply_panel(const Product& product) {
  if (product.columns > panel_width) {
    multiply_tiles<tile_panels, paired_tile_rows>(product);
  } else {
    multiply_tiles<1, tile_rows>(product);
  }
}

// Lane i of the result, for i below 4, is the sum of the lanes of x[i].
TENON_INLINE Floats sum_each(const Floats (&x)[chains]) {
  const auto fold = [](Floats a, Floats b) {
    return interleave<0>(a, b) + interleave<lanes / 2>(a, b);
  };
  return sum_lanes<chains>(fold(fold(x[0], x[2]), fold(x[1], x[3])));
}

template <typename Format>
struct Streaming {
  using Element = typename Format::Element;

  TENON_INLINE static void prefetch(const Element* place, int64_t bytes_ahead, int64_t elements) {
    TENON_UNROLL
    for (int64_t byte = 0; byte < elements * int64_t{sizeof(Element)}; byte += cache_line) {
      __builtin_prefetch(reinterpret_cast<const char*>(place) + bytes_ahead + byte);
    }
  }

  // One panel, read as several streams, which each have a stretch of the depth.
  template <int64_t Rows>
  struct Panel {
    [[gnu::noinline, gnu::flatten]] static void run(const Product& product, int64_t row,
                                                    int64_t column, int64_t bytes_ahead) {
      constexpr int64_t sets = Rows < chains ? chains / Rows : 1;
      constexpr int64_t row_bytes = panel_width * sizeof(Element);
      const int64_t a_row_stride = product.a_row_stride;
      const int64_t a_depth_stride = product.a_depth_stride;
      const int64_t stretch = product.depth / streams;
      const float* a = product.a + row * a_row_stride;
      const Element* b = static_cast<const Element*>(product.b) + column * product.depth;
      Sums<Rows, panel_vectors> sums[sets];
      TENON_UNROLL
      for (auto& set : sums) {
        set.clear();
      }
      const auto add = [&](Sums<Rows, panel_vectors>& set, int64_t k) {
        set.template add_outer_product<Format>(a + k * a_depth_stride, a_row_stride,
                                               b + k * panel_width);
      };
      for (int64_t step = 0; step < stretch; ++step) {
        // Past its end, a stream goes on in the next panel.
        const bool is_ending = (stretch - step) * row_bytes <= bytes_ahead;
        const int64_t ahead = bytes_ahead + (is_ending ? (product.depth - stretch) * row_bytes : 0);
        TENON_UNROLL
        for (int64_t stream = 0; stream < streams; ++stream) {
          const int64_t k = stream * stretch + step;
          prefetch(b + k * panel_width, ahead, panel_width);
          add(sums[stream % sets], k);
        }
      }
      for (int64_t k = streams * stretch; k < product.depth; ++k) {
        add(sums[0], k);
      }
      TENON_UNROLL
      for (int64_t set = 1; set < sets; ++set) {
        sums[0].add(sums[set]);
      }
      sums[0].store(product, row, column);
    }
  };

  // Dot products with one column of b for each chain.
  template <int64_t Rows>
  struct Columns {
    [[gnu::flatten]] static void run(const Product& product, int64_t row, int64_t column,
                                     int64_t bytes_ahead) {
      const int64_t columns = lesser(chains, product.columns - column);
      const float* a = product.a + row * product.a_row_stride;
      const Element* b[chains];
      TENON_UNROLL
      for (int64_t chain = 0; chain < chains; ++chain) {
        b[chain] = static_cast<const Element*>(product.b) +
                   (column + lesser(chain, columns - 1)) * product.b_stride;
      }
      Sums<Rows, chains> sums;
      sums.clear();
      for_each_vector(product.depth, [&](int64_t k, int64_t count) {
        TENON_UNROLL
        for (int64_t chain = 0; chain < chains; ++chain) {
          prefetch(b[chain] + k, bytes_ahead, lanes);
          const Floats factor = Format::load(b[chain] + k, count);
          TENON_UNROLL
          for (int64_t index = 0; index < Rows; ++index) {
            sums.values[index][chain] += factor * load(a + index * product.a_row_stride + k, count);
          }
        }
      });
      TENON_UNROLL
      for (int64_t index = 0; index < Rows; ++index) {
        const Floats dots = sum_each(sums.values[index]);
        if (columns == chains) {
          store_sums(product, row + index, column, dots, chains);
        } else {
          store_sums(product, row + index, column, dots, columns);
        }
      }
    }
  };

  // A weighted sum of the rows of b, over a strip of its columns.
  static constexpr int64_t strip_vectors = 4;

  template <int64_t Rows>
  struct Strip {
    [[gnu::noinline]] static void run(const Product& product, int64_t row, int64_t column,
                                      int64_t bytes_ahead) {
      if (column + strip_vectors * lanes <= product.columns) {
        sum<strip_vectors>(product, row, column, bytes_ahead, lanes);
        return;
      }
      for (; column < product.columns; column += lanes) {
        sum<1>(product, row, column, bytes_ahead, lesser(lanes, product.columns - column));
      }
    }

    template <int64_t Vectors>
    TENON_INLINE static void sum(const Product& product, int64_t row, int64_t column,
                                 int64_t bytes_ahead, int64_t count) {
      const float* a = product.a + row * product.a_row_stride;
      const Element* b = static_cast<const Element*>(product.b) + column;
      Sums<Rows, Vectors> sums;
      sums.clear();
      for (int64_t k = 0; k < product.depth; ++k) {
        prefetch(b + k * product.b_stride, bytes_ahead, Vectors * lanes);
        sums.template add_outer_product<Format>(
            a + k * product.a_depth_stride, product.a_row_stride, b + k * product.b_stride, count);
      }
      sums.store(product, row, column);
    }
  };

  template <template <int64_t> typename Tile, int64_t Height, int64_t Width>
  static void multiply(const Product& product, int64_t bytes_ahead) {
    for (int64_t column = 0; column < product.columns; column += Width) {
      for (int64_t row = 0; row < product.rows; row += Height) {
        run_tile<Tile, Height>(product.rows - row, product, row, column, bytes_ahead);
      }
    }
  }

  // To the same place in a later line of b, past the `lines` that are being read together.
  static int64_t whole_lines_ahead(const Product& product, int64_t lines) {
    const int64_t line = product.b_stride * int64_t{sizeof(Element)};
    return lines * line >= prefetch_distance || line == 0 ? lines * line
                                                          : prefetch_distance / line * line;
  }

  static void panels(const Product& product) {
    multiply<Panel, tile_rows, panel_width>(product, prefetch_distance / streams);
  }

  static void columns(const Product& product) {
    multiply<Columns, wide_tile_rows, chains>(product, whole_lines_ahead(product, chains));
  }

  static void rows(const Product& product) {
    const int64_t lines = lesser(product.depth, streamed_rows);
    multiply<Strip, wide_tile_rows, strip_vectors * lanes>(product,
                                                           whole_lines_ahead(product, lines));
  }
};

}  // namespace

extern constexpr MatrixKernels matrix_kernels{
    .panel_width = panel_width,
    .tile_rows = tile_rows,
    .tile_panels = tile_panels,
    .panel = multiply_panel,
    .stream_panels = {Streaming<F32>::panels, Streaming<F16>::panels, Streaming<BF16>::panels},
    .stream_columns = {Streaming<F32>::columns, Streaming<F16>::columns, Streaming<BF16>::columns},
    .stream_rows = {Streaming<F32>::rows, Streaming<F16>::rows, Streaming<BF16>::rows},
};

}  // namespace tenon::cpu::TENON_ISA
