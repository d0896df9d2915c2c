// Convolution as a product of tiles of pixels with a panel of filters, and the windows that keep
// their channels apart.
#include "kernels/cpu/activation.h"

namespace tenon::cpu::TENON_ISA {
namespace {

// The sums of a tile leave registers for a row of the panel and an element of x. More pixels would
// compete for the ways of the first-level cache when the number of channels is a power of two.
constexpr int64_t tile_pixels = 6;
constexpr int64_t tile_vectors = registers == 32 ? 4 : 2;
static_assert(tile_vectors * lanes <= most_filter_panel_width);
// Rows of the panel for each turn of the loop, and for each line fetched of what is upcoming.
constexpr int64_t rows_per_turn = 4;
constexpr int64_t rows_per_fetch = 8 / tile_vectors;

struct Upcoming {
  TENON_INLINE void fetch() {
    __builtin_prefetch(place, 0, 2);
    place += step;
  }

  const char* place;
  int64_t step;
};

TENON_INLINE const float* addend_of(const WindowProduct& product, const Pixel& pixel) {
  if (product.accumulates) {
    return product.result + pixel.result;
  }
  return product.addend == nullptr ? nullptr : product.addend + pixel.addend;
}

// For a pixel whose last vector is not whole. Kept out of line, since it is rare.
[[gnu::noinline]] void store_edge(const WindowProduct& product, const Pixel& pixel,
                                  const Floats* sums) {
  const float* addend = addend_of(product, pixel);
  for_each_vector(product.columns, [&](int64_t first, int64_t count) {
    Floats values[] = {sums[first / lanes]};
    if (product.bias != nullptr) {
      values[0] += load(product.bias + first, count);
    }
    if (addend != nullptr) {
      values[0] += load(addend + first, count);
    }
    activate_piecewise(values, product.activation);
    store(product.result + pixel.result + first, values[0], count);
  });
}

template <int64_t Pixels, int64_t Vectors>
class Tile {
 public:
  [[gnu::noinline]] static void run(const WindowProduct& product, const Pixel* pixels,
                                    Upcoming upcoming) {
    Tile tile;
    fetch_ends(product, pixels);
    const float* weights = product.weights;
    for (const ChannelRun* run = product.runs; run != product.runs + product.run_count; ++run) {
      // Counting up to zero from the run's end saves the loop a comparison.
      const float* ends[Pixels];
      TENON_UNROLL
      for (int64_t pixel = 0; pixel < Pixels; ++pixel) {
        ends[pixel] = product.x + (run->offset + run->length + pixels[pixel].x);
      }
      int64_t index = -run->length;
      for (; index % rows_per_turn != 0; ++index) {
        tile.add(ends, index, weights);
      }
      for (; index != 0; index += rows_per_turn) {
        TENON_UNROLL
        for (int64_t row = 0; row < rows_per_turn; ++row) {
          tile.add(ends, index + row, weights);
          if (row % rows_per_fetch == 0) {
            upcoming.fetch();
          }
        }
      }
    }
    if (product.columns == Vectors * lanes) {
      tile.store_whole(product, pixels);
    } else {
      tile.store_edges(product, pixels);
    }
  }

 private:
  TENON_INLINE Tile() {
    TENON_UNROLL
    for (int64_t pixel = 0; pixel < Pixels; ++pixel) {
      TENON_UNROLL
      for (Floats& sum : sums_[pixel]) {
        sum = Floats{};
      }
    }
  }

  // The lines that the tile ends on arrive while it multiplies.
  TENON_INLINE static void fetch_ends(const WindowProduct& product, const Pixel* pixels) {
    for (int64_t pixel = 0; pixel < Pixels; ++pixel) {
      TENON_UNROLL
      for (int64_t first = 0; first < Vectors * lanes; first += cache_line / sizeof(float)) {
        __builtin_prefetch(product.result + pixels[pixel].result + first, 0, 2);
        if (product.addend != nullptr) {
          __builtin_prefetch(product.addend + pixels[pixel].addend + first, 0, 2);
        }
      }
    }
  }

  TENON_INLINE void add(const float* const (&x)[Pixels], int64_t index, const float*& weights) {
    Floats row[Vectors];
    TENON_UNROLL
    for (int64_t vector = 0; vector < Vectors; ++vector) {
      row[vector] = load(weights + vector * lanes);
    }
    TENON_UNROLL
    for (int64_t pixel = 0; pixel < Pixels; ++pixel) {
      const Floats factor = splat(x[pixel][index]);
      TENON_UNROLL
      for (int64_t vector = 0; vector < Vectors; ++vector) {
        add_product(sums_[pixel][vector], factor, row[vector]);
      }
    }
    weights += Vectors * lanes;
  }

  TENON_INLINE static void add_row(Floats (&sums)[Vectors], const float* row) {
    if (row != nullptr) {
      TENON_UNROLL
      for (int64_t vector = 0; vector < Vectors; ++vector) {
        sums[vector] += load(row + vector * lanes);
      }
    }
  }

  // `product` is a copy, which the stores cannot alias.
  TENON_INLINE void store_whole(const WindowProduct product, const Pixel* pixels) {
    TENON_UNROLL
    for (int64_t pixel = 0; pixel < Pixels; ++pixel) {
      float* result = product.result + pixels[pixel].result;
      add_row(sums_[pixel], product.bias);
      add_row(sums_[pixel], addend_of(product, pixels[pixel]));
      activate_piecewise(sums_[pixel], product.activation);
      TENON_UNROLL
      for (int64_t vector = 0; vector < Vectors; ++vector) {
        store(result + vector * lanes, sums_[pixel][vector]);
      }
    }
  }

  TENON_INLINE void store_edges(const WindowProduct& product, const Pixel* pixels) const {
    Floats spilled[Pixels][Vectors];
    TENON_UNROLL
    for (int64_t pixel = 0; pixel < Pixels; ++pixel) {
      TENON_UNROLL
      for (int64_t vector = 0; vector < Vectors; ++vector) {
        spilled[pixel][vector] = sums_[pixel][vector];
      }
    }
    for (int64_t pixel = 0; pixel < Pixels; ++pixel) {
      store_edge(product, pixels[pixel], spilled[pixel]);
    }
  }

  Floats sums_[Pixels][Vectors];
};

using TileKernel = void (*)(const WindowProduct& product, const Pixel* pixels, Upcoming upcoming);

template <int64_t Pixels = tile_pixels, int64_t Vectors = tile_vectors>
TileKernel find_tile(int64_t pixels, int64_t columns) {
  if constexpr (Vectors > 1) {
    if (columns <= (Vectors - 1) * lanes) {
      return find_tile<Pixels, Vectors - 1>(pixels, columns);
    }
  }
  if constexpr (Pixels > 1) {
    if (pixels < Pixels) {
      return find_tile<Pixels - 1, Vectors>(pixels, columns);
    }
  }
  return Tile<Pixels, Vectors>::run;
}

// Tiles differ by one pixel at most, since a much smaller one would idle the multipliers.
void multiply(const WindowProduct& product) {
  const int64_t tiles = (product.pixel_count + tile_pixels - 1) / tile_pixels;
  const int64_t size = product.pixel_count / tiles;
  const int64_t larger_tiles = product.pixel_count % tiles;
  const TileKernel smaller = find_tile(size, product.columns);
  const TileKernel larger = find_tile(size + 1, product.columns);

  const int64_t fetches = product.depth / rows_per_fetch;  // of one tile
  Upcoming upcoming{reinterpret_cast<const char*>(product.weights), 0};
  if (product.upcoming_bytes > 0 && fetches > 0) {
    upcoming = {
        static_cast<const char*>(product.upcoming),
        lesser(cache_line, (product.upcoming_bytes + tiles * fetches - 1) / (tiles * fetches))};
  }
  const Pixel* pixels = product.pixels;
  for (int64_t tile = 0; tile < tiles; ++tile) {
    const int64_t count = tile < larger_tiles ? size + 1 : size;
    (count == size ? smaller : larger)(product, pixels, upcoming);
    for (int64_t pixel = 0; !is_piecewise_linear(product.activation) && pixel < count; ++pixel) {
      activate_row(product.result + pixels[pixel].result, product.columns, product.activation);
    }
    pixels += count;
    upcoming.place += upcoming.step * fetches;
  }
}

// ---- Packing ----

// Turns up to `lanes` taps of one input of up to `lanes` filters into rows.
TENON_INLINE void copy_taps(const FilterCopy& copy, int64_t input, int64_t column, int64_t tap,
                            int64_t width) {
  // How far ahead it fetches, since it reads more streams than a processor follows.
  constexpr int64_t fetched_inputs = 8;
  const int64_t columns = lesser(lanes, copy.columns - column);
  const int64_t taps = lesser(lanes, copy.taps - tap);
  const float* source = copy.source + input * copy.input_stride + column * copy.column_stride + tap;
  Floats square[lanes];
  if (columns == lanes && copy.source_end - source >= (lanes - 1) * copy.column_stride + lanes) {
    TENON_UNROLL
    for (Floats& row : square) {
      __builtin_prefetch(source + fetched_inputs * copy.input_stride);
      row = load(source);
      source = opaque(source + copy.column_stride);
    }
  } else {
    TENON_UNROLL
    for (int64_t row = 0; row < lanes; ++row) {
      square[row] = row < columns ? load(source + row * copy.column_stride, taps) : Floats{};
    }
  }
  transpose(square);
  float* target = copy.target + (tap * copy.inputs + input) * width + column;
  TENON_UNROLL
  for (int64_t row = 0; row < lanes; ++row) {
    if (row < taps) {
      store(target, square[row]);
      target = opaque(target + copy.inputs * width);
    }
  }
}

// The inner loop follows the weight through memory.
void copy_filters(const FilterCopy& shared) {
  const FilterCopy copy = shared;  // which the stores cannot alias
  const int64_t vectors = (copy.columns + lanes - 1) / lanes;
  const bool has_inputs_inside = copy.input_stride < copy.column_stride;
  for (int64_t outer = 0; outer < (has_inputs_inside ? vectors : copy.inputs); ++outer) {
    for (int64_t inner = 0; inner < (has_inputs_inside ? copy.inputs : vectors); ++inner) {
      for (int64_t tap = 0; tap < copy.taps; tap += lanes) {
        copy_taps(copy, has_inputs_inside ? inner : outer,
                  (has_inputs_inside ? outer : inner) * lanes, tap, vectors * lanes);
      }
    }
  }
}

// ---- Sweeps. Each kind says how a total starts, takes in a tap, and ends. ----

struct Depthwise {
  TENON_INLINE static Floats start() { return Floats{}; }

  TENON_INLINE static Floats take(Floats total, Floats x, const Sweep& sweep, int64_t weight) {
    return total + x * load(sweep.weights + weight);
  }

  TENON_INLINE static Floats end(Floats total, const Sweep& sweep, int64_t first, int64_t count) {
    return sweep.bias == nullptr ? total : total + load(sweep.bias + first, count);
  }
};

struct Maximum {
  TENON_INLINE static Floats start() { return splat(-infinity); }

  // A total that is NaN stays so, since nothing is greater.
  TENON_INLINE static Floats take(Floats total, Floats x, const Sweep& /*sweep*/,
                                  int64_t /*weight*/) {
    return x >= -infinity ? at_least(total, x) : x;
  }

  TENON_INLINE static Floats end(Floats total, const Sweep& /*sweep*/, int64_t /*first*/,
                                 int64_t /*count*/) {
    return total;
  }
};

struct Average {
  TENON_INLINE static Floats start() { return Floats{}; }

  TENON_INLINE static Floats take(Floats total, Floats x, const Sweep& /*sweep*/,
                                  int64_t /*weight*/) {
    return total + x;
  }

  TENON_INLINE static Floats end(Floats total, const Sweep& sweep, int64_t /*first*/,
                                 int64_t /*count*/) {
    return total / sweep.divisor;
  }
};

// One vector of channels, of `Pixels` windows from `pixel` on.
template <typename Kind, int64_t Pixels>
TENON_INLINE void sweep_vector(const Sweep& sweep, int64_t pixel, int64_t first, int64_t count) {
  Floats totals[Pixels];
  TENON_UNROLL
  for (Floats& total : totals) {
    total = Kind::start();
  }
  for (int64_t plane = 0; plane < sweep.depth.count; ++plane) {
    for (int64_t row = 0; row < sweep.height.count; ++row) {
      int64_t place =
          pixel * sweep.x_step + plane * sweep.depth.x_stride + row * sweep.height.x_stride + first;
      int64_t weight = plane * sweep.depth.weight_stride + row * sweep.height.weight_stride + first;
      for (int64_t column = 0; column < sweep.width.count; ++column) {
        TENON_UNROLL
        for (int64_t index = 0; index < Pixels; ++index) {
          const Floats x = load(sweep.x + place + index * sweep.x_step, count);
          totals[index] = Kind::take(totals[index], x, sweep, weight);
        }
        place += sweep.width.x_stride;
        weight += sweep.width.weight_stride;
      }
    }
  }
  TENON_UNROLL
  for (int64_t index = 0; index < Pixels; ++index) {
    store(sweep.result + (pixel + index) * sweep.result_step + first,
          Kind::end(totals[index], sweep, first, count), count);
  }
}

// Takes the windows from `pixel` on in groups, which share their weights and hide each other's
// latency. What is left goes in smaller groups.
template <typename Kind, int64_t Pixels>
[[gnu::flatten]] void sweep_from(const Sweep sweep, int64_t pixel) {
  for (; pixel + Pixels <= sweep.pixels; pixel += Pixels) {
    for_each_vector(sweep.channels, [&](int64_t first, int64_t count) {
      sweep_vector<Kind, Pixels>(sweep, pixel, first, count);
    });
  }
  if constexpr (Pixels > 1) {
    sweep_from<Kind, Pixels / 2>(sweep, pixel);
  }
}

template <typename Kind>
void sweep_all(const Sweep& sweep) {
  constexpr int64_t grouped_pixels = 8;  // two multipliers with a latency of four
  sweep_from<Kind, grouped_pixels>(sweep, 0);
}

}  // namespace

extern const WinogradKernels winograd_kernels;

extern constexpr WindowKernels window_kernels{
    .lanes = lanes,
    .panel_width = tile_vectors * lanes,
    .tile_pixels = tile_pixels,
    .multiply = multiply,
    .finish = finish,
    .copy_filters = copy_filters,
    .depthwise = sweep_all<Depthwise>,
    .maximum = sweep_all<Maximum>,
    .average = sweep_all<Average>,
    .winograd = winograd_kernels,
};

}  // namespace tenon::cpu::TENON_ISA
