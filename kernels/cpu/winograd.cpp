// The transforms of Winograd's F(2x2, 3x3). Each applies that of F(2, 3) down the columns and then
// along the rows. For pixels d and taps g, its four products and its two results are:
//
//   m0 = (d0 - d2) g0    m1 = (d1 + d2) (g0 + g1 + g2) / 2    y0 = m0 + m1 + m2
//   m3 = (d1 - d3) g2    m2 = (d2 - d1) (g0 - g1 + g2) / 2    y1 = m1 - m2 - m3
#include "kernels/cpu/activation.h"
#include "kernels/cpu/formats.h"

namespace tenon::cpu::TENON_ISA {
namespace {

constexpr int64_t filter_side = 3;

TENON_INLINE Floats pixel_term(int64_t term, const Floats (&d)[patch_side]) {
  switch (term) {
    case 0:
      return d[0] - d[2];
    case 1:
      return d[1] + d[2];
    case 2:
      return d[2] - d[1];
    default:
      return d[1] - d[3];
  }
}

TENON_INLINE Floats tap_term(int64_t term, const Floats (&g)[filter_side]) {
  switch (term) {
    case 0:
      return g[0];
    case 1:
      return (g[0] + g[2] + g[1]) * 0.5F;
    case 2:
      return (g[0] + g[2] - g[1]) * 0.5F;
    default:
      return g[2];
  }
}

TENON_INLINE Floats result_of(int64_t pixel, const Floats (&m)[patch_side]) {
  return pixel == 0 ? m[0] + m[1] + m[2] : m[1] - m[2] - m[3];
}

[[gnu::flatten]] void transform_patch(const float* const* pixels, int64_t channels, float* terms,
                                      int64_t term_stride) {
  for_each_vector(channels, [&](int64_t first, int64_t count) {
    Floats rows[patch_side][patch_side];
    TENON_UNROLL
    for (int64_t column = 0; column < patch_side; ++column) {
      Floats d[patch_side];
      TENON_UNROLL
      for (int64_t row = 0; row < patch_side; ++row) {
        d[row] = load(pixels[row * patch_side + column] + first, count);
      }
      TENON_UNROLL
      for (int64_t row = 0; row < patch_side; ++row) {
        rows[row][column] = pixel_term(row, d);
      }
    }
    TENON_UNROLL
    for (int64_t term = 0; term < patch_size; ++term) {
      store(terms + term * term_stride + first,
            pixel_term(term % patch_side, rows[term / patch_side]), count);
    }
  });
}

template <typename Format, int64_t Row>
void transform_filter_row(const FilterTerms job) {
  const auto* filters = static_cast<const typename Format::Element*>(job.filters);
  for (int64_t first = 0; first < job.count; first += lanes) {
    Floats row[filter_side];
    TENON_UNROLL
    for (int64_t column = 0; column < filter_side; ++column) {
      Floats g[filter_side];
      TENON_UNROLL
      for (int64_t tap = 0; tap < filter_side; ++tap) {
        g[tap] = Format::load(filters + (tap * filter_side + column) * job.tap_stride + first);
      }
      row[column] = tap_term(Row, g);
    }
    TENON_UNROLL
    for (int64_t term = 0; term < patch_side; ++term) {
      store(job.terms + term * job.term_stride + first, tap_term(term, row));
    }
  }
}

template <typename Format>
void transform_filters(const FilterTerms& job) {
  constexpr void (*by_row[])(FilterTerms) = {
      transform_filter_row<Format, 0>, transform_filter_row<Format, 1>,
      transform_filter_row<Format, 2>, transform_filter_row<Format, 3>};
  by_row[job.row](job);
}

TENON_INLINE void sum_products(const float* products, int64_t stride, Floats (&sums)[tile_size]) {
  Floats rows[tile_side][patch_side];
  TENON_UNROLL
  for (int64_t column = 0; column < patch_side; ++column) {
    Floats m[patch_side];
    TENON_UNROLL
    for (int64_t row = 0; row < patch_side; ++row) {
      m[row] = load(products + (row * patch_side + column) * stride);
    }
    rows[0][column] = result_of(0, m);
    rows[1][column] = result_of(1, m);
  }
  TENON_UNROLL
  for (int64_t pixel = 0; pixel < tile_size; ++pixel) {
    sums[pixel] = result_of(pixel % tile_side, rows[pixel / tile_side]);
  }
}

[[gnu::flatten]] bool finish_tile(const ResultTile& shared) {
  const ResultTile tile = shared;  // a copy that the stores cannot alias
  Floats zeros{};                  // unless a sum is not finite
  for_each_vector(tile.columns, [&](int64_t first, int64_t count) {
    Floats sums[tile_size];
    sum_products(tile.products + first, tile.product_stride, sums);
    const Floats bias = tile.bias == nullptr ? Floats{} : load(tile.bias + first, count);
    TENON_UNROLL
    for (int64_t pixel = 0; pixel < tile_size; ++pixel) {
      zeros += sums[pixel] * 0;
      sums[pixel] += bias;
      if (tile.addends[pixel] != nullptr) {
        sums[pixel] += load(tile.addends[pixel] + first, count);
      }
    }
    activate_piecewise(sums, tile.activation);
    TENON_UNROLL
    for (int64_t pixel = 0; pixel < tile_size; ++pixel) {
      if (tile.results[pixel] != nullptr) {
        store(tile.results[pixel] + first, sums[pixel], count);
      }
    }
  });
  for (int64_t pixel = 0; !is_piecewise_linear(tile.activation) && pixel < tile_size; ++pixel) {
    if (tile.results[pixel] != nullptr) {
      activate_row(tile.results[pixel], tile.columns, tile.activation);
    }
  }
  return sum_lanes(zeros)[0] == 0;
}

}  // namespace

extern constexpr WinogradKernels winograd_kernels{
    .transform_patch = transform_patch,
    .transform_filters = {transform_filters<F32>, transform_filters<F16>, transform_filters<BF16>},
    .finish_tile = finish_tile,
};

}  // namespace tenon::cpu::TENON_ISA
