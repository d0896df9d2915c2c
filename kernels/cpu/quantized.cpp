// Each lane holds one column, so a group's dot products need no sum across lanes.
#include "kernels/cpu/quantized.h"

#include "kernels/cpu/formats.h"

namespace tenon::cpu::TENON_ISA {
namespace {

// A tile keeps an integer and a float sum for each row and vector. With 16 registers the floats,
// which change once in a group, wait in memory.
constexpr int64_t tile_rows = registers == 32 ? 6 : 3;
constexpr int64_t prefetch_distance = 4096;

using Shorts = int16_t __attribute__((vector_size(4 * lanes)));
using UnsignedShorts = uint16_t __attribute__((vector_size(4 * lanes)));

// Adds the products of neighbouring elements.
TENON_INLINE Integers multiply_pairs(Shorts a, Shorts b) {
#if defined(__AVX512F__)
  return bits_as<Integers>(_mm512_madd_epi16(bits_as<__m512i>(a), bits_as<__m512i>(b)));
#elif defined(__AVX2__)
  return bits_as<Integers>(_mm256_madd_epi16(bits_as<__m256i>(a), bits_as<__m256i>(b)));
#elif defined(__SSE2__)
  return __builtin_ia32_pmaddwd128(a, b);
#else
  const auto low = [](Shorts x) { return bits_as<Integers>(bits_as<Words>(x) << 16) >> 16; };
  return low(a) * low(b) + (bits_as<Integers>(a) >> 16) * (bits_as<Integers>(b) >> 16);
#endif
}

// The same for the unsigned bytes of `a`, which are below 16, and the signed ones of `b`.
TENON_INLINE Shorts multiply_byte_pairs(Words a, Words b) {
#if defined(__AVX512F__)
  return bits_as<Shorts>(_mm512_maddubs_epi16(bits_as<__m512i>(a), bits_as<__m512i>(b)));
#elif defined(__AVX2__)
  return bits_as<Shorts>(_mm256_maddubs_epi16(bits_as<__m256i>(a), bits_as<__m256i>(b)));
#else
  const Shorts low = bits_as<Shorts>(bits_as<UnsignedShorts>(b) << 8) >> 8;
  return (bits_as<Shorts>(a) & 0xFF) * low + (bits_as<Shorts>(a) >> 8) * (bits_as<Shorts>(b) >> 8);
#endif
}

struct FourBits {
  static constexpr int64_t bits = 4;
  static constexpr float greatest = 127;  // of a rounded x
  using Rounded = int8_t __attribute__((vector_size(lanes)));
  // Each holds 16 products of a group, which come to 30,480 at most.
  using Sums = Shorts;

  TENON_INLINE static Words low(Words word) { return word & 0x0F0F0F0F; }
  TENON_INLINE static Words high(Words word) { return low(word >> 4); }
  TENON_INLINE static Sums multiply(Words weights, Words x) {
    return multiply_byte_pairs(weights, x);
  }
  TENON_INLINE static Integers total(Sums sums) { return multiply_pairs(sums, Shorts{} + 1); }
};

struct EightBits {
  static constexpr int64_t bits = 8;
  static constexpr float greatest = 32767;
  using Rounded = int16_t __attribute__((vector_size(2 * lanes)));
  using Sums = Integers;

  TENON_INLINE static Words low(Words word) { return word & 0x00FF00FF; }
  TENON_INLINE static Words high(Words word) {
    return bits_as<Words>(bits_as<UnsignedShorts>(word) >> 8);
  }
  TENON_INLINE static Sums multiply(Words weights, Words x) {
    return multiply_pairs(bits_as<Shorts>(weights), bits_as<Shorts>(x));
  }
  TENON_INLINE static Integers total(Sums sums) { return sums; }
};

template <typename Format>
TENON_INLINE void round_group(const float* x, RoundedGroup<Format::bits>& group) {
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
  auto* group = static_cast<RoundedGroup<Format::bits>*>(groups);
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
  using Group = RoundedGroup<Format::bits>;
  static constexpr int64_t words = quantized_group * Format::bits / 32;

  // The empty statement keeps the compiler from regrouping a whole group's sums, which would spill.
  template <typename Sums>
  TENON_INLINE static void accumulate(Sums& sums, Sums terms) {
    sums += terms;
#ifdef __x86_64__
    asm("" : "+v"(sums));
#endif
  }

  TENON_INLINE static void add_group(const Group* x, int64_t x_stride, const uint32_t* weights,
                                     const uint16_t* scales,
                                     Floats (&totals)[Rows][panel_vectors]) {
    typename Format::Sums sums[Rows][panel_vectors] = {};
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
          accumulate(sums[row][vector], Format::multiply(parts[vector], factors));
        }
      }
    }
    TENON_UNROLL
    for (int64_t vector = 0; vector < panel_vectors; ++vector) {
      const Floats scale = F16::load(scales + vector * lanes);
      TENON_UNROLL
      for (int64_t row = 0; row < Rows; ++row) {
        const Group& group = x[row * x_stride];
        const Integers dot = Format::total(sums[row][vector]) + group.correction;
        totals[row][vector] += __builtin_convertvector(dot, Floats) * scale * group.scale;
      }
    }
  }

  [[gnu::noinline]] static void run(const QuantizedProduct& product, int64_t first_row,
                                    int64_t column) {
    const int64_t groups = product.groups;
    const Group* x = static_cast<const Group*>(product.x) + first_row * groups;
    const uint32_t* weights = product.weights + column * groups * words;
    const uint16_t* scales = product.scales + column * groups;
    Floats totals[Rows][panel_vectors] = {};
    for (const Group* end = x + groups; x != end; ++x) {
      // Only the first tile of rows finds the weights in memory.
      if (first_row == 0) {
        TENON_UNROLL
        for (int64_t byte = 0; byte < words * panel_width * 4; byte += cache_line) {
          __builtin_prefetch(reinterpret_cast<const char*>(weights) + prefetch_distance + byte);
        }
        __builtin_prefetch(reinterpret_cast<const char*>(scales) + prefetch_distance / words);
      }
      add_group(x, groups, weights, scales, totals);
      weights += words * panel_width;
      scales += panel_width;
    }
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

template <typename Format>
void multiply(const QuantizedProduct& product) {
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
constexpr QuantizedFormat format{sizeof(RoundedGroup<Format::bits>), round_row<Format>,
                                 multiply<Format>};

}  // namespace

extern constexpr QuantizedKernels quantized_kernels{tile_rows, format<FourBits>, format<EightBits>};

}  // namespace tenon::cpu::TENON_ISA
