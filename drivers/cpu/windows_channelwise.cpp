// Pooling and depthwise convolution, whose windows keep the channels apart. These are bound by
// memory, so they skip the taps that fall on padding and copy nothing.
//
// A unit of work is part of a row of the result.
#include "drivers/cpu/spans.h"

namespace tenon::cpu {
namespace {

class Sweeper {
 public:
  // `tap_stride` is the distance between the weights of neighbouring taps.
  Sweeper(const Windows& windows, SweepKernel kernel, const Kernels& kernels, int64_t tap_stride,
          bool counts_padding)
      : windows_(windows),
        kernel_(kernel),
        finish_(kernels.window.finish),
        spans_(windows.axes[2]),
        counts_padding_(counts_padding) {
    for (size_t index = windows.axes.size(); index-- > 0;) {
      weight_strides_[index] = tap_stride;
      tap_stride *= windows.axes[index].kernel_size;
    }
  }

  // `weights` are null for a pool.
  void run(const Operands& operands, const float* weights, Team& team) const {
    const auto& [depth, height, width] = windows_.axes;
    const int64_t spans = spans_.count();
    const int64_t rows = windows_.batch.output_size * depth.output_size * height.output_size;
    int64_t cost = divide_up(width.output_size, spans) * windows_.channels * element_size(TN_F32);
    for (const WindowAxis& axis : windows_.axes) {
      cost *= std::min(axis.kernel_size, axis.input_size);
    }
    team.for_ranges(rows * spans, cost, [&](int64_t first, int64_t last) {
      while (first < last) {
        const int64_t end = std::min(last, (first / spans + 1) * spans);
        sweep_row(operands, weights, first / spans, first % spans, end - first);
        first = end;
      }
    });
  }

 private:
  void sweep_row(const Operands& operands, const float* weights, int64_t row, int64_t first_span,
                 int64_t spans) const {
    const int64_t height = windows_.axes[1].output_size;
    const int64_t depth = windows_.axes[0].output_size;
    const int64_t image = row / height / depth;
    const Span plane = span_at(windows_.axes[0], row / height % depth);
    const Span line = span_at(windows_.axes[1], row % height);
    for (int64_t index = first_span; index < first_span + spans; ++index) {
      sweep(operands, weights, image, {plane, line, spans_[index]});
    }
  }

  void sweep(const Operands& operands, const float* weights, int64_t image,
             const std::array<Span, 3>& spans) const {
    const WindowAxis& batch = windows_.batch;
    Pixel at{image * batch.result_stride, image * batch.x_stride, image * batch.addend_stride};
    int64_t first_weight = 0;
    double divisor = 1;
    std::array<TapAxis, 3> taps{};
    for (size_t index = 0; index < spans.size(); ++index) {
      const WindowAxis& axis = windows_.axes[index];
      const Span& span = spans[index];
      at.result += span.first * axis.result_stride;
      at.addend += span.first * axis.addend_stride;
      if (span.taps > 0) {
        at.x += (span.first * axis.step - axis.pad_begin + span.first_tap * axis.dilation) *
                axis.x_stride;
        first_weight += span.first_tap * weight_strides_[index];
      }
      divisor *= static_cast<double>(counts_padding_ ? span.padded_taps : span.taps);
      taps[index] = {span.taps, axis.dilation * axis.x_stride, weight_strides_[index]};
    }
    const WindowAxis& width = windows_.axes[2];
    float* result = operands.output<float>() + at.result;
    kernel_({.pixels = spans[2].count,
             .channels = windows_.channels,
             .depth = taps[0],
             .height = taps[1],
             .width = taps[2],
             .x = operands.input<float>(0) + at.x,
             .x_step = width.step * width.x_stride,
             .result = result,
             .result_step = width.result_stride,
             .weights = weights + first_weight,
             .bias = windows_.bias(operands, 0),
             .divisor = static_cast<float>(divisor)});
    finish_({.rows = spans[2].count,
             .columns = windows_.channels,
             .values = result,
             .stride = width.result_stride,
             .addend = windows_.addend(operands, at.addend),
             .addend_stride = width.addend_stride,
             .activation = windows_.activation});
  }

  Windows windows_;
  SweepKernel kernel_;
  void (*finish_)(const Epilogue& epilogue);
  Spans spans_;  // of a row
  std::array<int64_t, 3> weight_strides_{};
  bool counts_padding_;
};

class PoolPlan final : public Plan {
 public:
  explicit PoolPlan(Sweeper sweeper) : sweeper_(std::move(sweeper)) {}

  void run(const Operands& operands, Team& team) const override {
    sweeper_.run(operands, nullptr, team);
  }

 private:
  Sweeper sweeper_;
};

class DepthwisePlan final : public Plan {
 public:
  DepthwisePlan(const Windows& windows, const Filters& filters, const Kernels& kernels)
      : sweeper_(windows, kernels.window.depthwise, kernels, filters.panel(0).width, false),
        filters_(filters),
        widen_(filters.dtype() == TN_F32 ? nullptr
                                         : for_dtype(kernels.conversion.to_f32, filters.dtype())) {}

  uint64_t workspace_size() const override {
    return filters_.workspace_size() + (widen_ == nullptr ? 0 : filters_.count() * sizeof(float));
  }

  void run(const Operands& operands, Team& team) const override {
    const void* weights = filters_.packed(operands, team);
    if (widen_ != nullptr) {
      std::byte* widened = operands.workspace<std::byte>() + filters_.workspace_size();
      widen_(weights, widened, filters_.count());
      weights = widened;
    }
    sweeper_.run(operands, static_cast<const float*>(weights), team);
  }

 private:
  Sweeper sweeper_;
  Filters filters_;
  MapKernel widen_;
};

}  // namespace

PlanPointer plan_depthwise(const Windows& windows, const Filters& filters, const Kernels& kernels) {
  return std::make_unique<DepthwisePlan>(windows, filters, kernels);
}

PlanPointer plan_pool(const NodeView& node, const Kernels& kernels) {
  const bool is_average = node.name() == "average_pool";
  return std::make_unique<PoolPlan>(
      Sweeper(Windows(node), is_average ? kernels.window.average : kernels.window.maximum, kernels,
              0, is_average && node.flag("count_padding")));
}

}  // namespace tenon::cpu
