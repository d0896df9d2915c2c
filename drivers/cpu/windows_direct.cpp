// Convolution as a matrix product that reads each window where it lies. If some reach past x, it
// is first copied into a frame of zeros, so that all windows have the same form.
//
// A transposed convolution is several plain ones. Pixels of the result that are a stride apart
// make a phase: they share their taps, and their windows are one pixel of x apart.
//
// A unit of work is a slice of a block of pixels times one panel of filters.
#include <unistd.h>

#include <utility>

#include "drivers/cpu/strided_loop.h"
#include "drivers/cpu/windows.h"

namespace tenon::cpu {
namespace {

// The part of a panel that all the tiles of a block pass over in turn.
constexpr int64_t most_slab_size = 32768;
// A block has enough pixels to repay fetching a panel, and its windows stay in the second-level
// cache while the panels pass.
constexpr int64_t least_block_pixels = 48;
constexpr int64_t most_block_pixels = 240;
// Blocks are shared out in slices, so that the threads end together.
constexpr int64_t most_slice_pixels = 54;
// A frame may have this many times the pixels of x, and a few more. Beyond that the work would
// mostly be on zeros.
constexpr double most_frame_growth = 16;
constexpr double spare_frame_pixels = 256;
constexpr double most_phases = 4096;
// A plan keeps a table of the slabs that make up a filter.
constexpr int64_t most_filter_size = 1 << 26;

struct alignas(64) DirectScratch {
  std::array<float, most_slab_size> widened;
  std::array<Pixel, most_block_pixels> pixels;
};

// A phase along one axis. Its pixel `j` is at `first + j * result_step` in the result, and a tap
// of that reads x at `shift + j * x_step`.
struct AxisPhase {
  struct Tap {
    int64_t index;
    int64_t shift;
  };

  int64_t first;
  int64_t count;
  int64_t result_step;
  int64_t x_step;
  std::vector<Tap> taps;
};

using AxisPhases = std::array<std::vector<AxisPhase>, 3>;

std::vector<AxisPhase> phases_along(const WindowAxis& axis, bool is_transposed) {
  if (!is_transposed) {
    AxisPhase phase{.first = 0, .count = axis.output_size, .result_step = 1, .x_step = axis.step};
    for (int64_t tap = 0; tap < axis.kernel_size; ++tap) {
      phase.taps.push_back({tap, tap * axis.dilation - axis.pad_begin});
    }
    return {phase};
  }
  std::vector<AxisPhase> phases;
  const int64_t step = std::min(axis.step, axis.output_size);
  for (int64_t first = 0; first < step; ++first) {
    AxisPhase& phase =
        phases.emplace_back(AxisPhase{.first = first,
                                      .count = divide_up(axis.output_size - first, step),
                                      .result_step = step,
                                      .x_step = 1});
    for (int64_t tap = 0; tap < axis.kernel_size; ++tap) {
      const int64_t distance = first + axis.pad_begin - tap * axis.dilation;
      if (distance % axis.step == 0) {
        phase.taps.push_back({tap, distance / axis.step});
      }
    }
  }
  return phases;
}

AxisPhases phases_of(const Windows& windows, bool is_transposed) {
  double count = 1;
  AxisPhases phases;
  for (size_t index = 0; index < phases.size(); ++index) {
    const WindowAxis& axis = windows.axes[index];
    count *= is_transposed ? static_cast<double>(std::min(axis.step, axis.output_size)) : 1;
    if (count > most_phases) {
      driver::unsupported("the tuned kernel takes strides whose product is at most {}",
                          most_phases);
    }
    phases[index] = phases_along(axis, is_transposed);
  }
  return phases;
}

// x with all the padding that a window reads. Without any, it is x itself.
class Frame {
 public:
  struct Axis {
    int64_t before;
    int64_t size;
    int64_t stride;
  };

  Frame(const Windows& windows, const AxisPhases& phases)
      : windows_(windows), batch_stride_(windows.batch.x_stride) {
    double pixels = 1;
    double x_pixels = 1;
    for (size_t index = 0; index < axes_.size(); ++index) {
      axes_[index] = reach_of(windows.axes[index], phases[index]);
      is_padded_ |= axes_[index].size > windows.axes[index].input_size;
      pixels *= static_cast<double>(axes_[index].size);
      x_pixels *= static_cast<double>(windows.axes[index].input_size);
    }
    if (pixels > most_frame_growth * x_pixels + spare_frame_pixels) {
      driver::unsupported("the tuned kernel takes no padding that is so much larger than x");
    }
    if (is_padded_) {
      batch_stride_ = windows.channels;
      for (size_t index = axes_.size(); index-- > 0;) {
        axes_[index].stride = batch_stride_;
        batch_stride_ *= axes_[index].size;
      }
    }
  }

  const Axis& axis(size_t index) const { return axes_[index]; }
  int64_t batch_stride() const { return batch_stride_; }
  uint64_t workspace_size() const {
    return is_padded_ ? windows_.batch.input_size * batch_stride_ * sizeof(float) : 0;
  }

  const float* fill(const float* x, float* workspace, Team& team) const {
    if (!is_padded_) {
      return x;
    }
    const int64_t row_size = axes_[1].stride;
    const int64_t rows = windows_.batch.input_size * axes_[0].size * axes_[1].size;
    team.for_ranges(rows, 2 * row_size * element_size(TN_F32), [&](int64_t first, int64_t last) {
      for (int64_t row = first; row < last; ++row) {
        fill_row(x, row, workspace + row * row_size);
      }
    });
    return workspace;
  }

 private:
  static Axis reach_of(const WindowAxis& axis, const std::vector<AxisPhase>& phases) {
    int64_t begin = 0;
    int64_t end = axis.input_size;
    for (const AxisPhase& phase : phases) {
      for (const AxisPhase::Tap& tap : phase.taps) {
        begin = std::min(begin, tap.shift);
        end = std::max(end, tap.shift + (phase.count - 1) * phase.x_step + 1);
      }
    }
    return {-begin, end - begin, axis.x_stride};
  }

  void fill_row(const float* x, int64_t row, float* target) const {
    const auto& [depth, height, width] = windows_.axes;
    const int64_t channels = windows_.channels;
    float* const end = target + axes_[1].stride;
    const int64_t line = row % axes_[1].size - axes_[1].before;
    const int64_t plane = row / axes_[1].size % axes_[0].size - axes_[0].before;
    const int64_t image = row / axes_[1].size / axes_[0].size;
    if (line >= 0 && line < height.input_size && plane >= 0 && plane < depth.input_size) {
      x += image * windows_.batch.x_stride + plane * depth.x_stride + line * height.x_stride;
      target = std::fill_n(target, axes_[2].before * channels, 0.0F);
      const int64_t pixels_together = width.x_stride == channels ? width.input_size : 1;
      for (int64_t pixel = 0; pixel < width.input_size; pixel += pixels_together) {
        target = std::copy_n(x + pixel * width.x_stride, pixels_together * channels, target);
      }
    }
    std::fill(target, end, 0.0F);
  }

  Windows windows_;
  std::array<Axis, 3> axes_{};
  int64_t batch_stride_;
  bool is_padded_ = false;
};

// Neighbouring rows of a panel, and the elements of a window that they multiply.
struct Slab {
  int64_t first_row = 0;
  int64_t depth = 0;
  std::vector<ChannelRun> runs;
};

// Appends the rows of one tap. Slabs and runs grow while what they cover stays contiguous.
void add_tap(std::vector<Slab>& slabs, int64_t row, ChannelRun tap, int64_t most_depth) {
  while (tap.length > 0) {
    if (slabs.empty() || slabs.back().depth == most_depth ||
        slabs.back().first_row + slabs.back().depth != row) {
      slabs.push_back({.first_row = row});
    }
    Slab& slab = slabs.back();
    if (slab.runs.empty() || slab.runs.back().offset + slab.runs.back().length != tap.offset) {
      slab.runs.push_back({tap.offset, 0});
    }
    const int64_t length = std::min(tap.length, most_depth - slab.depth);
    slab.runs.back().length += length;
    slab.depth += length;
    row += length;
    tap = {tap.offset + length, tap.length - length};
  }
}

int64_t cached_pixels(int64_t channels) {
  static const int64_t cache_size = sysconf(_SC_LEVEL2_CACHE_SIZE);  // not positive if unknown
  const int64_t pixels = cache_size / 2 / (channels * element_size(TN_F32));
  return std::clamp(pixels, least_block_pixels, most_block_pixels);
}

class DirectPlan final : public Plan {
 public:
  DirectPlan(const Windows& windows, const Filters& filters, const Kernels& kernels,
             const AxisPhases& phases)
      : windows_(windows),
        filters_(filters),
        kernels_(kernels),
        frame_(windows, phases),
        panels_(filters.groups() * filters.panels()) {
    for (const AxisPhase& depth : phases[0]) {
      for (const AxisPhase& height : phases[1]) {
        for (const AxisPhase& width : phases[2]) {
          phases_.push_back(make_phase({&depth, &height, &width}));
        }
      }
    }
  }

  uint64_t workspace_size() const override {
    return filters_.workspace_size() + frame_.workspace_size();
  }

  void run(const Operands& operands, Team& team) const override {
    auto* framed = operands.workspace<float>() + filters_.workspace_size() / sizeof(float);
    const Sources sources{operands, frame_.fill(operands.input<float>(0), framed, team),
                          filters_.packed(operands, team)};
    for (const Phase& phase : phases_) {
      const int64_t units =
          divide_up(phase.pixels.count(), phase.block_pixels) * panels_ * phase.slices();
      const int64_t cost =
          phase.block_pixels / phase.slices() * (phase.depth + 1) * kernels_.window.panel_width / 2;
      for_ranges_with<DirectScratch>(team, units, cost,
                                     [&](DirectScratch& scratch, int64_t first, int64_t last) {
                                       run_units(sources, phase, scratch, first, last);
                                     });
    }
  }

 private:
  using Loop = StridedLoop<3>;  // the result, the frame, the addend
  using Crossing = std::array<const AxisPhase*, 3>;

  struct Phase {
    int64_t slices() const { return divide_up(block_pixels, most_slice_pixels); }

    Loop pixels;
    Pixel origin;
    int64_t block_pixels;
    int64_t depth;
    std::vector<Slab> slabs;  // at least one
  };

  struct Sources {
    const Operands& operands;
    const float* frame;
    const std::byte* filters;
  };

  Phase make_phase(const Crossing& along) const {
    const WindowAxis& batch = windows_.batch;
    std::vector<Loop::Dimension> dimensions{
        {batch.output_size, {batch.result_stride, frame_.batch_stride(), batch.addend_stride}}};
    Pixel origin{};
    int64_t depth = filters_.inputs();
    for (size_t index = 0; index < along.size(); ++index) {
      const AxisPhase& phase = *along[index];
      const WindowAxis& axis = windows_.axes[index];
      dimensions.push_back(
          {phase.count,
           {phase.result_step * axis.result_stride, phase.x_step * frame_.axis(index).stride,
            phase.result_step * axis.addend_stride}});
      origin.result += phase.first * axis.result_stride;
      origin.addend += phase.first * axis.addend_stride;
      depth *= std::ssize(phase.taps);
    }
    const Loop pixels(dimensions);
    const int64_t tile = kernels_.window.tile_pixels;
    const int64_t most_pixels = cached_pixels(windows_.channels) / tile * tile;
    return {pixels, origin, even_block(pixels.count(), most_pixels, tile), depth,
            depth == 0 ? std::vector<Slab>(1) : make_slabs(along, depth)};
  }

  std::vector<Slab> make_slabs(const Crossing& along, int64_t depth) const {
    const int64_t most_depth =
        even_block(depth, most_slab_size / kernels_.window.panel_width, kernels_.window.lanes);
    const auto offset = [&](size_t index, const AxisPhase::Tap& tap) {
      return (frame_.axis(index).before + tap.shift) * frame_.axis(index).stride;
    };
    std::vector<Slab> slabs;
    for (const AxisPhase::Tap& plane : along[0]->taps) {
      for (const AxisPhase::Tap& row : along[1]->taps) {
        for (const AxisPhase::Tap& column : along[2]->taps) {
          const int64_t line = plane.index * windows_.axes[1].kernel_size + row.index;
          const int64_t tap = line * windows_.axes[2].kernel_size + column.index;
          add_tap(slabs, tap * filters_.inputs(),
                  {offset(0, plane) + offset(1, row) + offset(2, column), filters_.inputs()},
                  most_depth);
        }
      }
    }
    return slabs;
  }

  // With few channels this takes a good part of the time, so the inner loop keeps to registers.
  static void list_pixels(const Phase& phase, int64_t begin, int64_t end, Pixel* pixels) {
    phase.pixels.for_each_run(begin, end, [&](const Loop::Offsets& at, int64_t length) {
      const auto [result_step, x_step, addend_step] = phase.pixels.inner().strides;
      const Pixel first{phase.origin.result + at[0], at[1], phase.origin.addend + at[2]};
      Pixel* const run = std::exchange(pixels, pixels + length);
      for (int64_t index = 0; index < length; ++index) {
        run[index] = {first.result + index * result_step, first.x + index * x_step,
                      first.addend + index * addend_step};
      }
    });
  }

  void run_units(const Sources& sources, const Phase& phase, DirectScratch& scratch, int64_t first,
                 int64_t last) const {
    const int64_t slices = phase.slices();
    int64_t pixels = 0;
    for (int64_t unit = first; unit < last;) {
      if (unit == first || unit % (panels_ * slices) == 0) {
        const int64_t begin = unit / (panels_ * slices) * phase.block_pixels;
        const int64_t end = std::min(begin + phase.block_pixels, phase.pixels.count());
        list_pixels(phase, begin, end, scratch.pixels.data());
        pixels = end - begin;
      }
      const int64_t slice = unit % slices;
      const int64_t count = std::min(slices - slice, last - unit);
      const int64_t begin = pixels * slice / slices;
      const int64_t end = pixels * (slice + count) / slices;
      if (begin < end) {
        multiply(sources, phase, filters_.panel(unit / slices % panels_),
                 std::span(scratch.pixels).subspan(begin, end - begin), scratch);
      }
      unit += count;
    }
  }

  // The first slab brings in the bias and the addend, and the last activates.
  void multiply(const Sources& sources, const Phase& phase, const Filters::Panel& panel,
                std::span<const Pixel> pixels, DirectScratch& scratch) const {
    const int64_t size = element_size(filters_.dtype());
    WindowProduct product{.pixels = pixels.data(),
                          .pixel_count = std::ssize(pixels),
                          .columns = panel.columns,
                          .x = sources.frame + panel.first_input,
                          .bias = windows_.bias(sources.operands, panel.first_output),
                          .addend = windows_.addend(sources.operands, panel.first_output),
                          .result = sources.operands.output<float>() + panel.first_output};
    for (const Slab& slab : phase.slabs) {
      const int64_t begin = panel.offset + slab.first_row * panel.width;
      const int64_t count = slab.depth * panel.width;
      const std::byte* rows = sources.filters + begin * size;
      product.weights = reinterpret_cast<const float*>(rows);
      if (filters_.dtype() != TN_F32 && count > 0) {
        for_dtype(kernels_.conversion.to_f32, filters_.dtype())(rows, scratch.widened.data(),
                                                                count);
        product.weights = scratch.widened.data();
      }
      product.runs = slab.runs.data();
      product.run_count = std::ssize(slab.runs);
      product.depth = slab.depth;
      product.activation = &slab == &phase.slabs.back() ? windows_.activation : Activation{};
      product.upcoming = sources.filters + (begin + count) % filters_.count() * size;
      product.upcoming_bytes = count * size;
      kernels_.window.multiply(product);
      product.bias = nullptr;
      product.addend = nullptr;
      product.accumulates = true;
    }
  }

  Windows windows_;
  Filters filters_;
  Kernels kernels_;
  Frame frame_;
  int64_t panels_;  // of all the groups
  std::vector<Phase> phases_;
};

}  // namespace

PlanPointer plan_direct(const Windows& windows, const Filters& filters, const Kernels& kernels) {
  if (filters.inputs() * filters.taps() > most_filter_size) {
    driver::unsupported("the tuned kernel takes filters of at most {} weights", most_filter_size);
  }
  return std::make_unique<DirectPlan>(windows, filters, kernels,
                                      phases_of(windows, filters.is_transposed()));
}

}  // namespace tenon::cpu
