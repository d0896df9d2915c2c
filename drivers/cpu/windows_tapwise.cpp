// Convolution of few pixels by many filters that are no constants, as the last stages of a network
// have in training. Reading the filters then costs as much as multiplying by them, and many taps
// fall on padding. So a thread packs a slab of them into its own cache, and each tap adds its
// product to just the pixels that it reaches.
//
// A unit of work is a panel of filters.
#include "drivers/cpu/windows.h"

namespace tenon::cpu {
namespace {

// Each tap of a slab passes over the result, which this many inputs repay. With more, its rows
// would not stay in the first-level cache.
constexpr int64_t most_slab_inputs = 128;
constexpr int64_t least_tapwise_inputs = 64;
constexpr int64_t most_tapwise_taps = 9;
// With more windows the packing hardly counts, and with fewer panels threads would lack work.
constexpr int64_t most_tapwise_windows = 256;
constexpr int64_t most_tapwise_results = 4 * most_tapwise_windows;
constexpr int64_t least_tapwise_panels = 4;

struct alignas(64) TapwiseScratch {
  std::array<float, most_tapwise_taps * most_slab_inputs * most_filter_panel_width> slab;
};

int64_t pixel_count(const Windows& windows, int64_t WindowAxis::* size) {
  int64_t count = windows.batch.*size;
  for (const WindowAxis& axis : windows.axes) {
    count *= axis.*size;
  }
  return count;
}

Pixel pixel_along(const WindowAxis& axis, int64_t result, int64_t x) {
  return {result * axis.result_stride, x * axis.x_stride, result * axis.addend_stride};
}

std::vector<Pixel> every_result(const WindowAxis& axis, bool moves_in_x) {
  std::vector<Pixel> pixels;
  for (int64_t result = 0; result < axis.output_size; ++result) {
    pixels.push_back(pixel_along(axis, result, moves_in_x ? result : 0));
  }
  return pixels;
}

// The pixels of the result and of x that a tap joins, along one axis.
std::vector<Pixel> reached(const WindowAxis& axis, int64_t tap, bool is_transposed) {
  const int64_t windows = is_transposed ? axis.input_size : axis.output_size;
  const int64_t places = is_transposed ? axis.output_size : axis.input_size;
  std::vector<Pixel> pixels;
  for (int64_t window = 0; window < windows; ++window) {
    const int64_t place = window * axis.step + tap * axis.dilation - axis.pad_begin;
    if (place >= 0 && place < places) {
      pixels.push_back(is_transposed ? pixel_along(axis, place, window)
                                     : pixel_along(axis, window, place));
    }
  }
  return pixels;
}

std::vector<Pixel> crossed(const std::vector<Pixel>& outer, const std::vector<Pixel>& inner) {
  std::vector<Pixel> pixels;
  for (const Pixel& first : outer) {
    for (const Pixel& second : inner) {
      pixels.push_back(
          {first.result + second.result, first.x + second.x, first.addend + second.addend});
    }
  }
  return pixels;
}

class TapwisePlan final : public Plan {
 public:
  TapwisePlan(const Windows& windows, const Filters& filters, const Kernels& kernels)
      : windows_(windows),
        filters_(filters),
        kernels_(kernels.window),
        slab_inputs_(even_block(filters.inputs(), most_slab_inputs, 1)),
        results_(every_result(windows.batch, true)),
        taps_{results_} {
    for (const WindowAxis& axis : windows.axes) {
      results_ = crossed(results_, every_result(axis, false));
      std::vector<std::vector<Pixel>> taps;
      for (const std::vector<Pixel>& outer : taps_) {
        for (int64_t tap = 0; tap < axis.kernel_size; ++tap) {
          taps.push_back(crossed(outer, reached(axis, tap, filters.is_transposed())));
        }
      }
      taps_ = std::move(taps);
    }
  }

  void run(const Operands& operands, Team& team) const override {
    const int64_t cost = std::ssize(results_) * filters_.inputs() * kernels_.panel_width;
    for_ranges_with<TapwiseScratch>(team, filters_.groups() * filters_.panels(), cost,
                                    [&](TapwiseScratch& scratch, int64_t first, int64_t last) {
                                      for (int64_t index = first; index < last; ++index) {
                                        run_panel(operands, filters_.panel(index), scratch);
                                      }
                                    });
  }

 private:
  // Products of no depth start the result from the bias and the addend, and activate it at the end.
  void run_panel(const Operands& operands, const Filters::Panel& panel,
                 TapwiseScratch& scratch) const {
    WindowProduct whole{.pixels = results_.data(),
                        .pixel_count = std::ssize(results_),
                        .columns = panel.columns,
                        .bias = windows_.bias(operands, panel.first_output),
                        .addend = windows_.addend(operands, panel.first_output),
                        .result = operands.output<float>() + panel.first_output};
    kernels_.multiply(whole);
    whole.bias = nullptr;
    whole.addend = nullptr;
    whole.accumulates = true;

    for (int64_t input = 0; input < filters_.inputs(); input += slab_inputs_) {
      const ChannelRun run{panel.first_input + input,
                           std::min(slab_inputs_, filters_.inputs() - input)};
      filters_.pack_part(operands.input(1), panel, input, run.length,
                         reinterpret_cast<std::byte*>(scratch.slab.data()));
      WindowProduct product = whole;
      product.x = operands.input<float>(0);
      product.runs = &run;
      product.run_count = 1;
      product.depth = run.length;
      product.weights = scratch.slab.data();
      for (const std::vector<Pixel>& pixels : taps_) {
        product.pixels = pixels.data();
        product.pixel_count = std::ssize(pixels);
        if (!pixels.empty()) {
          kernels_.multiply(product);
        }
        product.weights += run.length * panel.width;
      }
    }
    if (windows_.activation.kind != Activation::Kind::none) {
      whole.activation = windows_.activation;
      kernels_.multiply(whole);
    }
  }

  Windows windows_;
  Filters filters_;
  const WindowKernels& kernels_;
  int64_t slab_inputs_;
  std::vector<Pixel> results_;
  std::vector<std::vector<Pixel>> taps_;  // the pixels that each reaches
};

}  // namespace

bool suits_tapwise(const Windows& windows, const Filters& filters) {
  const int64_t results = pixel_count(windows, &WindowAxis::output_size);
  const int64_t count =
      filters.is_transposed() ? pixel_count(windows, &WindowAxis::input_size) : results;
  return !filters.is_packed() && filters.dtype() == TN_F32 && filters.taps() <= most_tapwise_taps &&
         filters.inputs() >= least_tapwise_inputs &&
         filters.groups() * filters.panels() >= least_tapwise_panels &&
         count <= most_tapwise_windows && results <= most_tapwise_results;
}

PlanPointer plan_tapwise(const Windows& windows, const Filters& filters, const Kernels& kernels) {
  return std::make_unique<TapwisePlan>(windows, filters, kernels);
}

}  // namespace tenon::cpu
