// Convolution with 3 x 3 taps by Winograd's F(2x2, 3x3), which needs 4 multiplications in place of
// 9. Larger tiles would need fewer still, but they lose a digit, and let a pixel's rounding reach
// results whose windows do not hold it.
//
// Filters are transformed as they are used, so they keep their size, their dtype and their layout.
// The transforms subtract, which can turn an infinity into NaN. So if any sum is not finite, the
// node is computed again directly.
//
// A transposed convolution with no stride is a plain one with its taps in reverse.
//
// A unit of work is a block of tiles times one panel of filters.
#include "drivers/cpu/windows.h"

namespace tenon::cpu {
namespace {

constexpr int64_t filter_side = 3;
// With fewer channels the transforms of the images cost what the products save, and with fewer
// tiles those of the filters do.
constexpr int64_t least_inputs = 32;
constexpr int64_t least_outputs = 16;
constexpr int64_t least_tiles = 24;
// A block's terms and products should share the second-level cache with a slab of filters.
constexpr int64_t most_block_tiles = 66;
constexpr int64_t slab_depth = 128;
// Of one term of all a block's patches.
constexpr int64_t most_term_size = 36864;
// A line between the terms keeps them out of each other's sets in the caches.
constexpr int64_t gap = 16;
constexpr int64_t product_stride = most_block_tiles * most_filter_panel_width + gap;
constexpr int64_t filter_term_stride = slab_depth * most_filter_panel_width + gap;
constexpr int64_t most_inputs = 1024;

struct alignas(64) WinogradScratch {
  // By slab, term, tile and channel.
  std::array<float, patch_size*(most_term_size + gap * most_inputs / slab_depth)> patch_terms;
  std::array<float, patch_side * filter_term_stride> filter_terms;
  std::array<float, patch_size * product_stride> products;
  // Whose patches those are, since a block's units may come to a thread in several ranges.
  uint64_t launch = 0;
  int64_t block = 0;
};

int64_t tiles_along(const WindowAxis& axis) {
  return divide_up(axis.output_size, tile_side);
}

int64_t tile_count(const Windows& windows) {
  return windows.batch.output_size * tiles_along(windows.axes[1]) * tiles_along(windows.axes[2]);
}

class WinogradPlan final : public Plan {
 public:
  WinogradPlan(const Windows& windows, const Filters& filters, const Kernels& kernels)
      : windows_(windows),
        filters_(filters),
        kernels_(kernels.window),
        direct_(plan_direct(windows, filters, kernels)),
        tiles_(tile_count(windows)),
        depth_(even_block(filters.inputs(), slab_depth, gap)),
        slabs_(divide_up(filters.inputs(), depth_)),
        block_tiles_(even_block(tiles_, most_tiles(), kernels_.tile_pixels)),
        term_stride_(block_tiles_ * depth_ + gap) {
    if (filters.is_transposed()) {
      for (WindowAxis& axis : std::span(windows_.axes).last(2)) {
        axis.pad_begin = filter_side - 1 - axis.pad_begin;
      }
    }
    for (int64_t tile = 0; tile < block_tiles_; ++tile) {
      rows_.push_back({.result = tile * kernels_.panel_width, .x = tile * depth_});
    }
  }

  uint64_t workspace_size() const override { return direct_->workspace_size(); }

  void run(const Operands& operands, Team& team) const override {
    static std::atomic<uint64_t> launches{0};
    const uint64_t launch = ++launches;
    const std::byte* filters = filters_.packed(operands, team);
    const int64_t panels = filters_.panels();
    const int64_t units = divide_up(tiles_, block_tiles_) * panels;
    const int64_t cost = patch_size * block_tiles_ * filters_.inputs() * kernels_.panel_width / 2;
    std::atomic<bool> is_finite{true};
    for_ranges_with<WinogradScratch>(
        team, units, cost, [&](WinogradScratch& scratch, int64_t first, int64_t last) {
          for (int64_t unit = first; unit < last && is_finite; ++unit) {
            const int64_t block = unit / panels;
            const int64_t first_tile = block * block_tiles_;
            const int64_t tiles = std::min(block_tiles_, tiles_ - first_tile);
            if (scratch.launch != launch || scratch.block != block) {
              transform_patches(operands, first_tile, tiles, scratch);
              scratch.launch = launch;
              scratch.block = block;
            }
            multiply(filters, unit % panels, tiles, scratch);
            if (!finish_tiles(operands, filters_.panel(unit % panels), first_tile, tiles,
                              scratch)) {
              is_finite = false;
            }
          }
        });
    if (!is_finite) {
      direct_->run(operands, team);
    }
  }

 private:
  // A tile's first pixel in the result.
  struct Corner {
    int64_t image;
    int64_t row;
    int64_t column;
  };

  int64_t most_tiles() const {
    const int64_t tiles = std::min(most_block_tiles, most_term_size / (slabs_ * depth_));
    return tiles / kernels_.tile_pixels * kernels_.tile_pixels;
  }

  Corner corner_of(int64_t tile) const {
    const int64_t across = tiles_along(windows_.axes[2]);
    const int64_t down = tiles_along(windows_.axes[1]);
    return {tile / across / down, tile / across % down * tile_side, tile % across * tile_side};
  }

  void advance(Corner& corner) const {
    corner.column += tile_side;
    if (corner.column >= windows_.axes[2].output_size) {
      corner = {corner.image, corner.row + tile_side, 0};
    }
    if (corner.row >= windows_.axes[1].output_size) {
      corner = {corner.image + 1, 0, 0};
    }
  }

  void transform_patches(const Operands& operands, int64_t first, int64_t tiles,
                         WinogradScratch& scratch) const {
    alignas(64) static constexpr std::array<float, slab_depth> padding{};
    const auto& [depth, height, width] = windows_.axes;
    for (int64_t slab = 0; slab < slabs_; ++slab) {
      const float* x = operands.input<float>(0) + slab * depth_;
      float* terms = &scratch.patch_terms[slab * patch_size * term_stride_];
      Corner corner = corner_of(first);
      for (int64_t tile = 0; tile < tiles; ++tile, advance(corner)) {
        std::array<const float*, patch_size> pixels{};
#pragma GCC unroll 16
        for (int64_t pixel = 0; pixel < patch_size; ++pixel) {
          const int64_t row = corner.row + pixel / patch_side - height.pad_begin;
          const int64_t column = corner.column + pixel % patch_side - width.pad_begin;
          const bool is_inside =
              row >= 0 && row < height.input_size && column >= 0 && column < width.input_size;
          const int64_t offset = corner.image * windows_.batch.x_stride + row * height.x_stride +
                                 column * width.x_stride;
          pixels[pixel] = is_inside ? x + offset : padding.data();
        }
        kernels_.winograd.transform_patch(pixels.data(), depth_of(slab), terms + tile * depth_,
                                          term_stride_);
      }
    }
  }

  int64_t depth_of(int64_t slab) const {
    return std::min(depth_, filters_.inputs() - slab * depth_);
  }

  const std::byte* filters_at(const std::byte* filters, const Filters::Panel& panel, int64_t tap,
                              int64_t slab) const {
    const int64_t row = tap * filters_.inputs() + slab * depth_;
    return filters + (panel.offset + row * panel.width) * element_size(filters_.dtype());
  }

  void multiply(const std::byte* filters, int64_t index, int64_t tiles,
                WinogradScratch& scratch) const {
    constexpr int64_t taps = filter_side * filter_side;
    const auto transform = for_dtype(kernels_.winograd.transform_filters, filters_.dtype());
    const Filters::Panel panel = filters_.panel(index);
    const bool is_reversed = filters_.is_transposed();
    for (int64_t slab = 0; slab < slabs_; ++slab) {
      const ChannelRun run{0, depth_of(slab)};
      const int64_t next_slab = (slab + 1) % slabs_;
      const Filters::Panel next =
          next_slab == 0 ? filters_.panel((index + 1) % filters_.panels()) : panel;
      for (int64_t term = 0; term < patch_size; ++term) {
        if (term % patch_side == 0) {
          transform({.row = term / patch_side,
                     .count = run.length * panel.width,
                     .filters = filters_at(filters, panel, is_reversed ? taps - 1 : 0, slab),
                     .tap_stride = (is_reversed ? -1 : 1) * filters_.inputs() * panel.width,
                     .terms = scratch.filter_terms.data(),
                     .term_stride = filter_term_stride});
        }
        // The last products each fetch a tap of the next slab.
        const int64_t fetched_tap = term - (patch_size - taps);
        const int64_t tap_size = depth_of(next_slab) * next.width * element_size(filters_.dtype());
        kernels_.multiply(
            {.pixels = rows_.data(),
             .pixel_count = tiles,
             .columns = panel.width,
             .x = &scratch.patch_terms[(slab * patch_size + term) * term_stride_],
             .runs = &run,
             .run_count = 1,
             .depth = run.length,
             .weights = &scratch.filter_terms[term % patch_side * filter_term_stride],
             .accumulates = slab > 0,
             .result = &scratch.products[term * product_stride],
             .upcoming = filters_at(filters, next, std::max<int64_t>(fetched_tap, 0), next_slab),
             .upcoming_bytes = fetched_tap < 0 ? 0 : tap_size});
      }
    }
  }

  bool finish_tiles(const Operands& operands, const Filters::Panel& panel, int64_t first,
                    int64_t tiles, const WinogradScratch& scratch) const {
    const auto& [depth, height, width] = windows_.axes;
    const WindowAxis& batch = windows_.batch;
    bool is_finite = true;
    Corner corner = corner_of(first);
    for (int64_t tile = 0; tile < tiles; ++tile, advance(corner)) {
      std::array<float*, tile_size> results{};
      std::array<const float*, tile_size> addends{};
      for (int64_t pixel = 0; pixel < tile_size; ++pixel) {
        const int64_t row = corner.row + pixel / tile_side;
        const int64_t column = corner.column + pixel % tile_side;
        if (row < height.output_size && column < width.output_size) {
          results[pixel] = operands.output<float>() + corner.image * batch.result_stride +
                           row * height.result_stride + column * width.result_stride +
                           panel.first_output;
          addends[pixel] = windows_.addend(
              operands, corner.image * batch.addend_stride + row * height.addend_stride +
                            column * width.addend_stride + panel.first_output);
        }
      }
      is_finite &=
          kernels_.winograd.finish_tile({.columns = panel.columns,
                                         .products = &scratch.products[rows_[tile].result],
                                         .product_stride = product_stride,
                                         .bias = windows_.bias(operands, panel.first_output),
                                         .addends = addends.data(),
                                         .results = results.data(),
                                         .activation = windows_.activation});
    }
    return is_finite;
  }

  Windows windows_;
  Filters filters_;
  const WindowKernels& kernels_;
  PlanPointer direct_;
  int64_t tiles_;
  int64_t depth_;  // of a slab
  int64_t slabs_;
  int64_t block_tiles_;
  int64_t term_stride_;
  std::vector<Pixel> rows_;  // where each tile of a block has its terms and its products
};

}  // namespace

bool suits_winograd(const Windows& windows, const Filters& filters) {
  const auto& [depth, height, width] = windows.axes;
  // Along an axis of one pixel, half of each tile would be wasted.
  const auto has_three_plain_taps = [](const WindowAxis& axis) {
    return axis.kernel_size == filter_side && axis.step == 1 && axis.dilation == 1 &&
           axis.output_size >= tile_side;
  };
  const bool is_flat = depth.kernel_size == 1 && depth.output_size == 1 && depth.pad_begin == 0;
  return is_flat && has_three_plain_taps(height) && has_three_plain_taps(width) &&
         filters.groups() == 1 && filters.inputs() >= least_inputs &&
         filters.inputs() <= most_inputs && filters.outputs() >= least_outputs &&
         tile_count(windows) >= least_tiles;
}

PlanPointer plan_winograd(const Windows& windows, const Filters& filters, const Kernels& kernels) {
  return std::make_unique<WinogradPlan>(windows, filters, kernels);
}

}  // namespace tenon::cpu
