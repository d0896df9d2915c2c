// The two passes of batch norm and of its gradient: sums for each channel, then an affine map.
#include "kernels/cpu/statistics.h"
#include "kernels/cpu/training_kernels.h"

namespace tenon::cpu::TENON_ISA {
namespace {

enum class Terms : uint8_t { plain, centred, gradients };

template <Terms Kind>
struct Moments {
  // Lanes past `count` must have a centre of 0.
  TENON_INLINE void add(const ChannelBlock& block, int64_t row, int64_t column, int64_t count,
                        const Doubles& centre) {
    Doubles x(load(block.x + row * block.x_stride + column, count));
    if constexpr (Kind == Terms::plain) {
      sums.add(x);
    } else {
      x.subtract(centre);
      const Doubles factor =
          Kind == Terms::centred
              ? x
              : Doubles(load(block.gradient + row * block.gradient_stride + column, count));
      sums.add(factor);
      products.add_product(factor, x);
    }
  }

  Doubles sums;
  Doubles products;
};

template <Terms Kind>
struct ByColumn {
  // Each vector of columns takes six registers.
  static constexpr int64_t strip_vectors = registers / 8;

  [[gnu::flatten]] static void run(const ChannelBlock& block, double* sums, double* products) {
    int64_t column = 0;
    for (; column + strip_vectors * lanes <= block.columns; column += strip_vectors * lanes) {
      add_strip<strip_vectors>(block, column, lanes, sums, products);
    }
    for_each_vector(block.columns - column, [&](int64_t first, int64_t count) {
      add_strip<1>(block, column + first, count, sums, products);
    });
  }

  template <int64_t Vectors>
  TENON_INLINE static void add_strip(const ChannelBlock& block, int64_t column, int64_t count,
                                     double* sums, double* products) {
    Moments<Kind> moments[Vectors];
    Doubles centres[Vectors];
    if constexpr (Kind != Terms::plain) {
      TENON_UNROLL
      for (int64_t vector = 0; vector < Vectors; ++vector) {
        centres[vector] = Doubles(load(block.centres + column + vector * lanes, count));
      }
    }
    for (int64_t row = 0; row < block.rows; ++row) {
      TENON_UNROLL
      for (int64_t vector = 0; vector < Vectors; ++vector) {
        moments[vector].add(block, row, column + vector * lanes, count, centres[vector]);
      }
    }
    TENON_UNROLL
    for (int64_t vector = 0; vector < Vectors; ++vector) {
      moments[vector].sums.add_to(sums + column + vector * lanes, count);
      if constexpr (Kind != Terms::plain) {
        moments[vector].products.add_to(products + column + vector * lanes, count);
      }
    }
  }
};

template <Terms Kind>
struct Whole {
  [[gnu::flatten]] static void run(const ChannelBlock& block, double* sums, double* products) {
    const Floats centre = Kind == Terms::plain ? Floats{} : splat(*block.centres);
    const Doubles whole_centre(centre);
    const Doubles tail_centre(first_lanes(centre, block.columns % lanes, Floats{}));
    Moments<Kind> moments;
    for (int64_t row = 0; row < block.rows; ++row) {
      for_each_vector(block.columns, [&](int64_t first, int64_t count) {
        moments.add(block, row, first, count, count == lanes ? whole_centre : tail_centre);
      });
    }
    *sums += moments.sums.sum();
    if constexpr (Kind != Terms::plain) {
      *products += moments.products.sum();
    }
  }
};

template <template <Terms> typename Adder>
void add_moments(const ChannelBlock& block, double* sums, double* products) {
  if (block.centres == nullptr) {
    Adder<Terms::plain>::run(block, sums, products);
  } else if (block.gradient == nullptr) {
    Adder<Terms::centred>::run(block, sums, products);
  } else {
    Adder<Terms::gradients>::run(block, sums, products);
  }
}

// The arguments are copies, which the stores cannot alias.
template <bool HasColumns, bool HasGradient>
[[gnu::flatten]] void map_rows(const ChannelBlock block, const ChannelMap map) {
  for (int64_t row = 0; row < block.rows; ++row) {
    for_each_vector(block.columns, [&](int64_t first, int64_t count) {
      const auto read = [&](const float* numbers) {
        return HasColumns ? load(numbers + first, count) : splat(*numbers);
      };
      const Floats x = load(block.x + row * block.x_stride + first, count);
      Floats result = (x - read(block.centres)) * read(map.slopes) + read(map.offsets);
      if constexpr (HasGradient) {
        result +=
            load(block.gradient + row * block.gradient_stride + first, count) * read(map.gains);
      }
      store(map.result + row * map.result_stride + first, result, count);
    });
  }
}

template <bool HasColumns>
void map_block(const ChannelBlock& block, const ChannelMap& map) {
  if (block.gradient == nullptr) {
    map_rows<HasColumns, false>(block, map);
  } else {
    map_rows<HasColumns, true>(block, map);
  }
}

}  // namespace

extern constexpr ChannelKernels channel_kernels{
    .add_column_moments = add_moments<ByColumn>,
    .add_whole_moments = add_moments<Whole>,
    .map_columns = map_block<true>,
    .map_whole = map_block<false>,
};

}  // namespace tenon::cpu::TENON_ISA
