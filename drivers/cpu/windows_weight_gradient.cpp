// The gradient of a convolution's weight. Each tap is a product, over the pixels whose windows have
// it inside x, of x where it lies and a copy of the gradient, so padding costs nothing.
//
// A unit of work is a panel of filters times a block of channels, over a share of the pixels. It
// keeps its sums with the filters innermost, and transposes them at the end. There are several
// shares only if the units would otherwise be few; the shape decides how many, and they are added
// in order.
#include "drivers/cpu/windows.h"
#include "kernels/cpu/training_kernels.h"

namespace tenon::cpu {
namespace {

// The copy of the gradients for a batch of pixels stays in the first-level cache, and a unit's sums
// in the second.
constexpr int64_t batch_size = 8192;
constexpr int64_t most_batch_pixels = 512;
constexpr int64_t most_sum_rows = 1024;
// Enough to repay copying the gradients, and a whole number of the squares that are transposed.
constexpr int64_t block_channels = 64;
constexpr int64_t square_side = 16;
// Pixels are shared out until there are this many units, provided that a share repays adding it.
constexpr int64_t wanted_units = 16;
constexpr int64_t least_share_pixels = 512;
// A shorter run of pixels spends too long on its start.
constexpr int64_t least_line_length = 8;

using Place = std::array<int64_t, 4>;

// Neighbouring windows along the innermost axis.
struct Line {
  Place start;
  int64_t x;  // where the first would have its first tap, if there were no padding
  int64_t first_row;
  int64_t count;
};

struct alignas(64) WeightGradientScratch {
  std::array<float, most_sum_rows * most_filter_panel_width> sums;
  std::array<float, batch_size> gradients;
  std::array<Line, most_batch_pixels> lines;
  std::array<PixelRun, most_batch_pixels> runs;
};

// The windows that have a tap inside x, and how far the tap is from a window's start.
struct TapReach {
  Place first{};
  Place end{};
  int64_t x = 0;
};

// The first window whose tap, `shift` from its start, is at `place` or later.
int64_t first_window_from(const WindowAxis& axis, int64_t shift, int64_t place) {
  return place <= shift ? 0 : std::min(axis.output_size, divide_up(place - shift, axis.step));
}

class WeightGradientPlan final : public Plan {
 public:
  WeightGradientPlan(const NodeView& node, const Kernels& kernels)
      : kernels_(kernels), filters_(node.output().shape[0]), inputs_(node.output().shape[1]) {
    const Windows windows(node, node.input(1), node.integers("kernel"));
    if (!is_row_major(node.output())) {
      driver::unsupported("the tuned kernel needs a dense result");
    }
    is_depthwise_ = inputs_ == 1 && filters_ == windows.channels;
    group_filters_ = is_depthwise_ ? filters_ : filters_ / node.integer("groups");
    group_panels_ = divide_up(group_filters_, kernels.window.panel_width);
    axes_ = {windows.batch, windows.axes[0], windows.axes[1], windows.axes[2]};
    find_taps();
    choose_inner_axis();
    choose_units();
  }

  // The first share goes straight into the result.
  uint64_t workspace_size() const override { return (shares_ - 1) * weight_size() * sizeof(float); }

  void run(const Operands& operands, Team& team) const override {
    const int64_t cost =
        share_pixels_ * block_inputs_ * tap_count() * kernels_.window.panel_width / 2;
    for_ranges_with<WeightGradientScratch>(
        team, shares_ * panels() * blocks_, cost,
        [&](WeightGradientScratch& scratch, int64_t first, int64_t last) {
          for (int64_t unit = first; unit < last; ++unit) {
            run_unit(operands, unit, scratch);
          }
        });
    if (shares_ == 1) {
      return;
    }
    team.for_ranges(weight_size(), shares_ * element_size(TN_F32),
                    [&](int64_t first, int64_t last) {
                      float* total = operands.output<float>() + first;
                      for (int64_t share = 1; share < shares_; ++share) {
                        kernels_.elementwise.add(total, 1, target_of(operands, share) + first, 1,
                                                 total, last - first);
                      }
                    });
  }

 private:
  int64_t tap_count() const { return std::ssize(taps_); }
  int64_t weight_size() const { return filters_ * inputs_ * tap_count(); }
  int64_t panels() const { return filters_ / group_filters_ * group_panels_; }

  float* target_of(const Operands& operands, int64_t share) const {
    return share == 0 ? operands.output<float>()
                      : operands.workspace<float>() + (share - 1) * weight_size();
  }

  void find_taps() {
    taps_.emplace_back();
    for (size_t index = 0; index < axes_.size(); ++index) {
      const WindowAxis& axis = axes_[index];
      if (axis.kernel_size > most_sum_rows / tap_count()) {
        driver::unsupported("the tuned kernel takes at most {} taps", most_sum_rows);
      }
      std::vector<TapReach> taps;
      for (const TapReach& outer : taps_) {
        for (int64_t tap = 0; tap < axis.kernel_size; ++tap) {
          const int64_t shift = tap * axis.dilation - axis.pad_begin;
          TapReach& reach = taps.emplace_back(outer);
          reach.first[index] = first_window_from(axis, shift, 0);
          reach.end[index] = first_window_from(axis, shift, axis.input_size);
          reach.x += reach.first[index] < reach.end[index] ? shift * axis.x_stride : 0;
        }
      }
      taps_ = std::move(taps);
    }
  }

  // Lines run across an image, unless that is narrow and another axis is longer.
  void choose_inner_axis() {
    if (axes_.back().output_size >= least_line_length) {
      return;
    }
    const auto longest =
        std::ranges::max_element(axes_, {}, &WindowAxis::output_size) - axes_.begin();
    const auto move_last = [&](auto& list) {
      std::rotate(list.begin() + longest, list.begin() + longest + 1, list.end());
    };
    move_last(axes_);
    for (TapReach& tap : taps_) {
      move_last(tap.first);
      move_last(tap.end);
    }
  }

  void choose_units() {
    for (const WindowAxis& axis : axes_) {
      pixels_ *= axis.output_size;
    }
    const int64_t fitting = most_sum_rows / tap_count();
    block_inputs_ = std::min(inputs_, fitting >= block_channels
                                          ? even_block(inputs_, block_channels, square_side)
                                          : even_block(inputs_, fitting, 1));
    blocks_ = divide_up(inputs_, block_inputs_);
    const int64_t shares =
        std::min(wanted_units / (panels() * blocks_), pixels_ / least_share_pixels);
    share_pixels_ = divide_up(pixels_, std::max<int64_t>(shares, 1));
    shares_ = divide_up(pixels_, share_pixels_);
  }

  void run_unit(const Operands& operands, int64_t unit, WeightGradientScratch& scratch) const {
    const int64_t first_input = unit % blocks_ * block_inputs_;
    const int64_t panel = unit / blocks_ % panels();
    const int64_t share = unit / blocks_ / panels();
    const int64_t group = panel / group_panels_;
    const int64_t column = panel % group_panels_ * kernels_.window.panel_width;
    const int64_t first_filter = group * group_filters_ + column;
    const int64_t columns = std::min(kernels_.window.panel_width, group_filters_ - column);
    const int64_t width = divide_up(columns, kernels_.window.lanes) * kernels_.window.lanes;
    const TapSums job{.channels = std::min(block_inputs_, inputs_ - first_input),
                      .columns = columns,
                      .runs = scratch.runs.data(),
                      .x = operands.input<float>(0) +
                           (is_depthwise_ ? first_filter : group * inputs_ + first_input),
                      .x_step = axes_.back().step * axes_.back().x_stride,
                      .gradients = scratch.gradients.data(),
                      .sums = scratch.sums.data(),
                      .sum_stride = tap_count() * width};

    std::fill_n(job.sums, job.channels * job.sum_stride, 0.0F);
    const int64_t batch = std::min(most_batch_pixels, batch_size / width);
    const int64_t end = std::min((share + 1) * share_pixels_, pixels_);
    for (int64_t pixel = share * share_pixels_; pixel < end; pixel += batch) {
      const std::span lines = load_batch(operands.input<float>(1) + first_filter, columns, width,
                                         pixel, std::min(batch, end - pixel), scratch);
      add_batch(job, lines, width, scratch);
    }

    // A few rows at a time, since each is a stream of writes.
    const int64_t filter_size = inputs_ * tap_count();
    float* target =
        target_of(operands, share) + first_filter * filter_size + first_input * tap_count();
    for (int64_t row = 0; row < columns; row += square_side) {
      kernels_.conversion.block_to_f32.f32({.rows = std::min(square_side, columns - row),
                                            .columns = job.channels * tap_count(),
                                            .source = job.sums + row,
                                            .source_row_stride = 1,
                                            .source_column_stride = width,
                                            .target = target + row * filter_size,
                                            .target_row_stride = filter_size});
    }
  }

  // Copies the gradients of `count` windows into rows of `width`, and gives their lines.
  std::span<const Line> load_batch(const float* gradient, int64_t columns, int64_t width,
                                   int64_t first, int64_t count,
                                   WeightGradientScratch& scratch) const {
    if (columns < width) {
      std::fill_n(scratch.gradients.data(), count * width, 0.0F);
    }
    size_t lines = 0;
    for (int64_t row = 0; row < count;) {
      Line line{.first_row = row};
      int64_t offset = 0;
      int64_t rest = first + row;
      for (size_t index = axes_.size(); index-- > 0;) {
        const WindowAxis& axis = axes_[index];
        line.start[index] = rest % axis.output_size;
        rest /= axis.output_size;
        line.x += line.start[index] * axis.step * axis.x_stride;
        offset += line.start[index] * axis.result_stride;
      }
      line.count = std::min(axes_.back().output_size - line.start.back(), count - row);
      kernels_.conversion.block_to_f32.f32({.rows = line.count,
                                            .columns = columns,
                                            .source = gradient + offset,
                                            .source_row_stride = axes_.back().result_stride,
                                            .source_column_stride = 1,
                                            .target = &scratch.gradients[row * width],
                                            .target_row_stride = width});
      scratch.lines[lines++] = line;
      row += line.count;
    }
    return {scratch.lines.data(), lines};
  }

  void add_batch(TapSums job, std::span<const Line> lines, int64_t width,
                 WeightGradientScratch& scratch) const {
    const WindowGradientKernels& kernels = kernels_.training.window;
    const auto add = is_depthwise_ ? kernels.add_to_depthwise_filters : kernels.add_to_filters;
    for (const TapReach& tap : taps_) {
      job.run_count = 0;
      for (const Line& line : lines) {
        const int64_t skipped = std::max<int64_t>(tap.first.back() - line.start.back(), 0);
        const int64_t end = std::min(tap.end.back() - line.start.back(), line.count);
        bool is_reached = skipped < end;
        for (size_t index = 0; index + 1 < axes_.size(); ++index) {
          is_reached &= line.start[index] >= tap.first[index] && line.start[index] < tap.end[index];
        }
        if (is_reached) {
          scratch.runs[job.run_count++] = {line.x + tap.x + skipped * job.x_step,
                                           line.first_row + skipped, end - skipped};
        }
      }
      if (job.run_count > 0) {
        add(job);
      }
      job.sums += width;
    }
  }

  Kernels kernels_;
  int64_t filters_;
  int64_t inputs_;     // of one filter
  bool is_depthwise_;  // which then counts as one group
  int64_t group_filters_;
  int64_t group_panels_;
  std::array<WindowAxis, 4> axes_;  // the batch and the spatial ones, with that of the lines last
  std::vector<TapReach> taps_;
  int64_t pixels_ = 1;
  int64_t block_inputs_ = 0;
  int64_t blocks_ = 0;
  int64_t share_pixels_ = 0;
  int64_t shares_ = 0;
};

}  // namespace

PlanPointer plan_weight_gradient(const NodeView& node, const Kernels& kernels) {
  return std::make_unique<WeightGradientPlan>(node, kernels);
}

}  // namespace tenon::cpu
