// The bandwidth-bound matrix products, which have few rows, and the table of all the products.
#include "kernels/cpu/matrix_tiles.h"

namespace tenon::cpu::TENON_ISA {
namespace {

static_assert(panel_width <= most_panel_width);

// For the bandwidth-bound tiles with four sums to a row.
constexpr int64_t wide_tile_rows = registers == 32 ? 4 : 3;
// Independent sums for each row in the bandwidth-bound kernels, to hide the adders' latency.
constexpr int64_t chains = 4;
// What limits one core is how many reads from memory it keeps in flight. It asks this far ahead, in
// all, whether it reads straight through or spreads its reads over this many streams.
constexpr int64_t prefetch_distance = 8192;
constexpr int64_t streams = 8;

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

  // One panel, read straight through or as several streams.
  template <int64_t Rows>
  struct Panel {
    static constexpr int64_t sets = Rows < chains ? chains / Rows : 1;
    static constexpr int64_t row_bytes = panel_width * sizeof(Element);

    [[gnu::noinline, gnu::flatten]] static void run(const Product& product, int64_t row,
                                                    int64_t column, int64_t bytes_ahead) {
      const int64_t a_row_stride = product.a_row_stride;
      const int64_t a_depth_stride = product.a_depth_stride;
      const float* a = product.a + row * a_row_stride;
      const Element* b = static_cast<const Element*>(product.b) + column * product.depth;
      Sums<Rows, panel_vectors> sums[sets];
      TENON_UNROLL
      for (auto& set : sums) {
        set.clear();
      }
      const auto add = [&](int64_t set, int64_t k, int64_t ahead) {
        prefetch(b + k * panel_width, ahead, panel_width);
        sums[set].template add_outer_product<Format>(a + k * a_depth_stride, a_row_stride,
                                                     b + k * panel_width);
      };
      const int64_t done = product.spreads_reads ? read_spread(product.depth, bytes_ahead, add)
                                                 : read_straight(product.depth, bytes_ahead, add);
      for (int64_t k = done; k < product.depth; ++k) {
        add(0, k, bytes_ahead);
      }
      TENON_UNROLL
      for (int64_t set = 1; set < sets; ++set) {
        sums[0].add(sums[set]);
      }
      sums[0].store(product, row, column);
    }

    // This and the next give how many rows they have added, which leaves a few over.
    template <typename Add>
    TENON_INLINE static int64_t read_straight(int64_t depth, int64_t bytes_ahead, const Add& add) {
      int64_t k = 0;
      for (; k + sets <= depth; k += sets) {
        TENON_UNROLL
        for (int64_t set = 0; set < sets; ++set) {
          add(set, k + set, bytes_ahead);
        }
      }
      return k;
    }

    // Each stream has a stretch of the depth, and past its end goes on in the next panel.
    template <typename Add>
    TENON_INLINE static int64_t read_spread(int64_t depth, int64_t bytes_ahead, const Add& add) {
      const int64_t stretch = depth / streams;
      const int64_t share = bytes_ahead / streams;
      for (int64_t step = 0; step < stretch; ++step) {
        const bool is_ending = (stretch - step) * row_bytes <= share;
        const int64_t ahead = share + (is_ending ? (depth - stretch) * row_bytes : 0);
        TENON_UNROLL
        for (int64_t stream = 0; stream < streams; ++stream) {
          add(stream % sets, stream * stretch + step, ahead);
        }
      }
      return streams * stretch;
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
    multiply<Panel, tile_rows, panel_width>(product, prefetch_distance);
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
