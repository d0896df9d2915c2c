// Where the maxima of a pool are, and its gradient, which searches for them again.
#include "drivers/cpu/spans.h"
#include "drivers/cpu/strided_loop.h"
#include "kernels/cpu/training_kernels.h"

namespace tenon::cpu {
namespace {

// Larger windows are rare, and left to the expansion.
constexpr int64_t most_pool_taps = 4096;

struct PoolScratch {
  std::array<PoolTap, most_pool_taps> taps;
};

// Neighbouring windows with the same taps. Its offsets are those of the first, within an image.
struct Stretch {
  PoolSearch search;  // may have no taps
  int64_t windowed;
  int64_t result;
  int32_t position;
};

class Searcher {
 public:
  // `result` has the shape of x. It is where the gradient goes, if there is one.
  Searcher(const NodeView& node, const tn_tensor_type& windowed, const tn_tensor_type& result)
      : windows_(node, windowed, node.integers("kernel")), spans_(windows_.axes[2]) {
    int64_t positions = 1;
    for (size_t index = windows_.axes.size(); index-- > 0;) {
      const WindowAxis& axis = windows_.axes[index];
      const size_t from_back = windows_.axes.size() - index;
      const bool exists = from_back + first_spatial_axis <= result.rank;
      result_strides_[index] = exists ? result.strides[result.rank - from_back] : 0;
      position_strides_[index] = positions;
      positions *= axis.input_size;
      taps_ *= std::min(axis.kernel_size, axis.input_size);
    }
    if (taps_ > most_pool_taps || positions > INT32_MAX || width().step > INT32_MAX) {
      driver::unsupported("the tuned kernel takes windows of at most {} taps, at 32-bit positions",
                          most_pool_taps);
    }
  }

  const Windows& windows() const { return windows_; }
  const WindowAxis& width() const { return windows_.axes[2]; }
  int64_t result_step() const { return width().step * result_strides_[2]; }
  // Of an image's windows.
  int64_t rows() const { return windows_.axes[0].output_size * windows_.axes[1].output_size; }
  int64_t row_cost(int64_t channels) const {
    return width().output_size * taps_ * channels * element_size(TN_F32);
  }

  // Calls body(stretch) along one row of the windows of `x`, which is some channels of an image.
  template <typename Body>
  void for_each_stretch(const float* x, int64_t channels, int64_t row, PoolScratch& scratch,
                        const Body& body) const {
    const Span plane = span_at(windows_.axes[0], row / windows_.axes[1].output_size);
    const Span line = span_at(windows_.axes[1], row % windows_.axes[1].output_size);
    for (int64_t index = 0; index < spans_.count(); ++index) {
      const std::array spans{plane, line, spans_[index]};
      Stretch stretch{.search = {.pixels = spans[2].count,
                                 .channels = channels,
                                 .taps = scratch.taps.data(),
                                 .tap_count = list_taps(spans, scratch),
                                 .x = x,
                                 .x_step = width().step * width().x_stride}};
      for (size_t each = 0; each < spans.size(); ++each) {
        const WindowAxis& axis = windows_.axes[each];
        const Span& span = spans[each];
        const int64_t place = span.taps == 0 ? 0
                                             : span.first * axis.step - axis.pad_begin +
                                                   span.first_tap * axis.dilation;
        stretch.search.x += place * axis.x_stride;
        stretch.windowed += span.first * axis.result_stride;
        stretch.result += place * result_strides_[each];
        stretch.position += static_cast<int32_t>(place * position_strides_[each]);
      }
      body(stretch);
    }
  }

 private:
  // From the first that is inside x.
  int64_t list_taps(const std::array<Span, 3>& spans, PoolScratch& scratch) const {
    int64_t count = 0;
    for (int64_t plane = 0; plane < spans[0].taps; ++plane) {
      for (int64_t row = 0; row < spans[1].taps; ++row) {
        for (int64_t column = 0; column < spans[2].taps; ++column) {
          scratch.taps[count++] = tap_at({plane, row, column});
        }
      }
    }
    return count;
  }

  PoolTap tap_at(const std::array<int64_t, 3>& numbers) const {
    PoolTap tap{};
    for (size_t index = 0; index < numbers.size(); ++index) {
      const int64_t distance = numbers[index] * windows_.axes[index].dilation;
      tap.x += distance * windows_.axes[index].x_stride;
      tap.result += distance * result_strides_[index];
      tap.position += static_cast<int32_t>(distance * position_strides_[index]);
    }
    return tap;
  }

  Windows windows_;
  Spans spans_;  // of a row
  std::array<int64_t, 3> result_strides_{};
  std::array<int64_t, 3> position_strides_{};
  int64_t taps_ = 1;  // the most that a window has inside x
};

// A unit of work is a row of the result.
class MaxPoolIndicesPlan final : public Plan {
 public:
  MaxPoolIndicesPlan(const NodeView& node, const Kernels& kernels)
      : searcher_(node, node.output(), node.input(0)), kernels_(kernels.training.window) {}

  void run(const Operands& operands, Team& team) const override {
    const Windows& windows = searcher_.windows();
    const int64_t rows = searcher_.rows();
    for_ranges_with<PoolScratch>(
        team, windows.batch.output_size * rows, searcher_.row_cost(windows.channels),
        [&](PoolScratch& scratch, int64_t first, int64_t last) {
          for (int64_t unit = first; unit < last; ++unit) {
            const float* x = operands.input<float>(0) + unit / rows * windows.batch.x_stride;
            int64_t* indices =
                operands.output<int64_t>() + unit / rows * windows.batch.result_stride;
            searcher_.for_each_stretch(x, windows.channels, unit % rows, scratch,
                                       [&](const Stretch& stretch) { locate(stretch, indices); });
          }
        });
  }

 private:
  void locate(const Stretch& stretch, int64_t* image) const {
    const WindowAxis& width = searcher_.width();
    int64_t* indices = image + stretch.windowed;
    if (stretch.search.tap_count > 0) {
      kernels_.locate_maxima(stretch.search, stretch.position, static_cast<int32_t>(width.step),
                             indices, width.result_stride);
      return;
    }
    for (int64_t pixel = 0; pixel < stretch.search.pixels; ++pixel) {
      std::fill_n(indices + pixel * width.result_stride, stretch.search.channels, -1);
    }
  }

  Searcher searcher_;
  const WindowGradientKernels& kernels_;
};

// Windows overlap, so a unit of work is some channels of a whole image.
class MaxPoolBackwardPlan final : public Plan {
 public:
  MaxPoolBackwardPlan(const NodeView& node, const Kernels& kernels)
      : searcher_(node, node.input(1), node.output()),
        kernels_(kernels.training.window),
        image_stride_(node.output().strides[0]),
        pixels_(loop_over_pixels(node.output())) {
    require_contiguous(node.output(), 1, "the result");
  }

  void run(const Operands& operands, Team& team) const override {
    const int64_t strips = divide_up(searcher_.windows().channels, strip_channels);
    for_ranges_with<PoolScratch>(team, searcher_.windows().batch.output_size * strips,
                                 searcher_.rows() * searcher_.row_cost(strip_channels),
                                 [&](PoolScratch& scratch, int64_t first, int64_t last) {
                                   for (int64_t unit = first; unit < last; ++unit) {
                                     run_strip(operands, unit / strips,
                                               unit % strips * strip_channels, scratch);
                                   }
                                 });
  }

 private:
  // Four cache lines of each pixel.
  static constexpr int64_t strip_channels = 64;

  static StridedLoop<1> loop_over_pixels(const tn_tensor_type& image) {
    auto dimensions = StridedLoop<1>::dimensions_of({&image});
    dimensions.erase(dimensions.begin(), dimensions.begin() + first_spatial_axis);
    return StridedLoop<1>::in_memory_order(dimensions);
  }

  void run_strip(const Operands& operands, int64_t image, int64_t channel,
                 PoolScratch& scratch) const {
    const Windows& windows = searcher_.windows();
    const int64_t channels = std::min(strip_channels, windows.channels - channel);
    const float* x = operands.input<float>(0) + image * windows.batch.x_stride + channel;
    const float* gradient =
        operands.input<float>(1) + image * windows.batch.result_stride + channel;
    float* result = operands.output<float>() + image * image_stride_ + channel;

    const int64_t pixel_stride = pixels_.inner().strides[0];
    pixels_.for_each_run(
        0, pixels_.count(), [&](const StridedLoop<1>::Offsets& at, int64_t length) {
          const int64_t together = pixel_stride == channels ? length : 1;
          for (int64_t pixel = 0; pixel < length; pixel += together) {
            std::fill_n(result + at[0] + pixel * pixel_stride, together * channels, 0.0F);
          }
        });
    for (int64_t row = 0; row < searcher_.rows(); ++row) {
      searcher_.for_each_stretch(x, channels, row, scratch, [&](const Stretch& stretch) {
        if (stretch.search.tap_count > 0) {
          kernels_.add_at_maxima(stretch.search, gradient + stretch.windowed,
                                 searcher_.width().result_stride, result + stretch.result,
                                 searcher_.result_step());
        }
      });
    }
  }

  Searcher searcher_;
  const WindowGradientKernels& kernels_;
  int64_t image_stride_;
  StridedLoop<1> pixels_;  // of an image of the result
};

}  // namespace

PlanPointer plan_max_pool_indices(const NodeView& node, const Kernels& kernels) {
  return std::make_unique<MaxPoolIndicesPlan>(node, kernels);
}

PlanPointer plan_max_pool_backward(const NodeView& node, const Kernels& kernels) {
  return std::make_unique<MaxPoolBackwardPlan>(node, kernels);
}

}  // namespace tenon::cpu
