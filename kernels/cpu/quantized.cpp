// Each lane holds one column, so a group's dot products need no sum across lanes.
#include "kernels/cpu/quantized.h"

#include "kernels/cpu/formats.h"
#include "kernels/cpu/integer_products.h"

namespace tenon::cpu::TENON_ISA {
namespace {

// A tile keeps an integer and a float sum for each row and vector. With 16 registers the floats,
// which change once in a group, wait in memory.
constexpr int64_t tile_rows = registers == 32 ? 6 : 3;
// One row waits for memory, so it can read several panels at once, as the f32 kernels do.
constexpr int64_t most_streams = 4;
constexpr int64_t prefetch_distance = 4096;  // of all the streams together

// A group of x as integers.
template <typename Format>
struct RoundedGroup {
  uint32_t words[quantized_group * Format::bits / 16];
  float scale;         // NaN if an element is not finite
  int32_t correction;  // what the weights' offset adds to a dot product, negated
};

template <typename Format>
TENON_INLINE void round_group(const float* x, RoundedGroup<Format>& group) {
  constexpr int64_t vectors = quantized_group / lanes;
  Floats largest{};
  Floats poison{};  // NaN if an element is not finite, and otherwise 0
  TENON_UNROLL
  for (int64_t vector = 0; vector < vectors; ++vector) {
    const Floats values = load(x + vector * lanes);
    largest = at_least(largest, magnitude(values));
    poison += values * 0.0F;
  }
  largest = greatest_lane(largest);
  poison = sum_lanes(poison);
  group.scale = largest[0] * (1 / Format::greatest) + poison[0];

  // Adding this leaves no fraction, so the addition rounds.
  constexpr float shifter = 0x1.8p23F;
  const Integers is_usable = (largest > 0) & (poison == 0);
  Floats sum{};
  TENON_UNROLL
  for (int64_t vector = 0; vector < vectors; ++vector) {
    const Floats share = is_usable ? load(x + vector * lanes) / largest : Floats{};
    const Floats whole = (share * Format::greatest + shifter) - shifter;
    const auto rounded =
        __builtin_convertvector(__builtin_convertvector(whole, Integers), typename Format::Rounded);
    __builtin_memcpy(group.words + vector * sizeof(rounded) / 4, &rounded, sizeof(rounded));
    sum += whole;
  }
  group.correction = static_cast<int32_t>(sum_lanes(sum)[0]) * -(1 << (Format::bits - 1));
}

template <typename Format>
void round_row(const float* x, int64_t count, void* groups) {
  auto* group = static_cast<RoundedGroup<Format>*>(groups);
  for (int64_t first = 0; first < count; first += quantized_group) {
    const float* source = x + first;
    float padded[quantized_group];
    if (count - first < quantized_group) {
      __builtin_memset(padded, 0, sizeof(padded));
      __builtin_memcpy(padded, source, (count - first) * sizeof(float));
      source = padded;
    }
    round_group<Format>(source, *group++);
  }
}

template <typename Format, int64_t Rows>
struct Tile {
  using Group = RoundedGroup<Format>;
  static constexpr int64_t words = quantized_group * Format::bits / 32;

  TENON_INLINE static void add_group(const Group* x, int64_t x_stride, const uint32_t* weights,
                                     const uint16_t* scales,
                                     Floats (&totals)[Rows][panel_vectors]) {
    typename Format::Sums sums[Rows][panel_vectors];
    TENON_UNROLL
    for (int64_t index = 0; index < Rows * panel_vectors; ++index) {
      const int64_t row = index / panel_vectors;
      sums[row][index % panel_vectors] = Format::start(x[row * x_stride].correction);
    }
    TENON_UNROLL
    for (int64_t half = 0; half < 2 * words; ++half) {
      Words parts[panel_vectors];
      TENON_UNROLL
      for (int64_t vector = 0; vector < panel_vectors; ++vector) {
        const auto word =
            load_lanes<Words>(weights + half / 2 * panel_width + vector * lanes, lanes);
        parts[vector] = half % 2 == 0 ? Format::low(word) : Format::high(word);
      }
      TENON_UNROLL
      for (int64_t row = 0; row < Rows; ++row) {
        const Words factors = Words{} + x[row * x_stride].words[half];
        TENON_UNROLL
        for (int64_t vector = 0; vector < panel_vectors; ++vector) {
          Format::add_products(sums[row][vector], parts[vector], factors);
        }
      }
    }
    TENON_UNROLL
    for (int64_t vector = 0; vector < panel_vectors; ++vector) {
      const Floats scale = F16::load(scales + vector * lanes);
      TENON_UNROLL
      for (int64_t row = 0; row < Rows; ++row) {
        const Group& group = x[row * x_stride];
        const Integers dot = Format::total(sums[row][vector], group.correction);
        totals[row][vector] += __builtin_convertvector(dot, Floats) * scale * group.scale;
      }
    }
  }

  // Computes `Streams` panels, `spacing` columns apart.
  template <int64_t Streams = 1>
  [[gnu::noinline]] static void run(const QuantizedProduct& product, int64_t first_row,
                                    int64_t column, int64_t spacing = 0) {
    const int64_t groups = product.groups;
    const Group* x = static_cast<const Group*>(product.x) + first_row * groups;
    Floats totals[Streams][Rows][panel_vectors] = {};
    for (int64_t group = 0; group < groups; ++group) {
      TENON_UNROLL
      for (int64_t stream = 0; stream < Streams; ++stream) {
        const int64_t first = (column + stream * spacing) * groups + group * panel_width;
        const uint32_t* weights = product.weights + first * words;
        const uint16_t* scales = product.scales + first;
        // Only the first tile of rows finds the weights in memory.
        if (first_row == 0) {
          prefetch(weights, scales, prefetch_distance / Streams);
        }
        add_group(x + group, groups, weights, scales, totals[stream]);
      }
    }
    TENON_UNROLL
    for (int64_t stream = 0; stream < Streams; ++stream) {
      finish(product, first_row, column + stream * spacing, totals[stream]);
    }
  }

  TENON_INLINE static void prefetch(const uint32_t* weights, const uint16_t* scales,
                                    int64_t bytes_ahead) {
    TENON_UNROLL
    for (int64_t byte = 0; byte < words * panel_width * 4; byte += cache_line) {
      __builtin_prefetch(reinterpret_cast<const char*>(weights) + bytes_ahead + byte);
    }
    __builtin_prefetch(reinterpret_cast<const char*>(scales) + bytes_ahead / words);
  }

  TENON_INLINE static void finish(const QuantizedProduct& product, int64_t first_row,
                                  int64_t column, const Floats (&totals)[Rows][panel_vectors]) {
    TENON_UNROLL
    for (int64_t vector = 0; vector < panel_vectors; ++vector) {
      const int64_t first = column + vector * lanes;
      const int64_t count = lesser(lanes, product.columns - first);
      if (count <= 0) {
        break;
      }
      const Floats bias = product.bias == nullptr ? Floats{} : load(product.bias + first, count);
      TENON_UNROLL
      for (int64_t row = 0; row < Rows; ++row) {
        store(product.c + (first_row + row) * product.c_stride + first, totals[row][vector] + bias,
              count);
      }
    }
  }
};

// From `column` on. The panels that do not divide among the streams go to fewer.
template <typename Format, int64_t Streams>
void multiply_one_row(const QuantizedProduct& product, int64_t column) {
  const int64_t panels = (product.columns - column + panel_width - 1) / panel_width;
  const int64_t spacing = panels / Streams * panel_width;
  for (int64_t first = column; first < column + spacing; first += panel_width) {
    Tile<Format, 1>::template run<Streams>(product, 0, first, spacing);
  }
  if constexpr (Streams > 1) {
    if (panels % Streams != 0) {
      multiply_one_row<Format, Streams - 1>(product, column + Streams * spacing);
    }
  }
}

template <typename Format>
void multiply(const QuantizedProduct& product) {
  if (product.rows == 1 && product.spreads_reads) {
    multiply_one_row<Format, most_streams>(product, 0);
    return;
  }
  for (int64_t column = 0; column < product.columns; column += panel_width) {
    int64_t row = 0;
    for (; row + tile_rows <= product.rows; row += tile_rows) {
      Tile<Format, tile_rows>::run(product, row, column);
    }
    for (; row + 2 <= product.rows; row += 2) {
      Tile<Format, 2>::run(product, row, column);
    }
    if (row < product.rows) {
      Tile<Format, 1>::run(product, row, column);
    }
  }
}

template <typename Format>
constexpr QuantizedFormat format{sizeof(RoundedGroup<Format>), round_row<Format>, multiply<Format>};

}  // namespace

extern constexpr QuantizedKernels quantized_kernels{tile_rows, format<FourBits>, format<EightBits>};

}  // namespace tenon::cpu::TENON_ISA
