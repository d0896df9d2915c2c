#include <optional>

#include "drivers/reference/epilogue.h"
#include "drivers/reference/operator.h"
#include "drivers/reference/window.h"

namespace tenon::reference {
namespace {

double bias_of(const Call& call, int64_t channel) {
  return call.node.has_input(2) ? call.inputs[2].load({channel}) : 0;
}

// Stores `finish(index, sum)` for each element of the result. The sum includes the bias.
template <typename Finish>
void convolve(const Call& call, Finish finish) {
  const Tensor& weight = call.inputs[1];
  const Tensor& result = call.result();
  const Window window(call);
  const int64_t filters_per_group = weight.size(0) / call.node.integer("groups");
  const std::vector<double> filters = weight.load_all();
  const int64_t filter_size = std::ssize(filters) / weight.size(0);

  for (int64_t batch = 0; batch < result.size(0); ++batch) {
    for (const Index& output : spatial_indices(result)) {
      const std::vector<double> patch =
          load_patch(call.inputs[0], batch, window, output, spatial_indices(weight));
      for (int64_t channel = 0; channel < result.size(1); ++channel) {
        const int64_t group = channel / filters_per_group;
        const double sum = dot(std::span(filters).subspan(channel * filter_size, filter_size),
                               std::span(patch).subspan(group * filter_size));
        const Index at = full_index(batch, channel, output);
        result.store(at, finish(at, sum + bias_of(call, channel)));
      }
    }
  }
}

void run_convolution(const Call& call) {
  convolve(call, [](const Index& /*at*/, double sum) { return sum; });
}

void run_fused_convolution(const Call& call) {
  const Activation activation = find_activation(call.node);
  const bool has_addend = call.node.has_input(addend_input);
  convolve(call, [&](const Index& at, double sum) {
    return activation(has_addend ? sum + call.inputs[addend_input].load(at) : sum);
  });
}

// One place of a transposed convolution's result, in every channel, without the bias.
std::vector<double> transposed_sums(const Call& call, int64_t batch, const Index& output) {
  const Tensor& x = call.inputs[0];
  const Tensor& weight = call.inputs[1];
  const Window window(call);
  const int64_t channels_per_group = x.size(1) / call.node.integer("groups");
  std::vector<double> sums(call.result().size(1), 0);
  for (const Index& tap : spatial_indices(weight)) {
    const std::optional<Index> origin = window.origin(output, tap);
    if (!origin) {
      continue;
    }
    for (int64_t channel = 0; channel < x.size(1); ++channel) {
      const double value = x.load(full_index(batch, channel, *origin));
      const int64_t group_start = channel / channels_per_group * weight.size(1);
      for (int64_t filter = 0; filter < weight.size(1); ++filter) {
        sums[group_start + filter] += value * weight.load(full_index(channel, filter, tap));
      }
    }
  }
  return sums;
}

void run_convolution_transposed(const Call& call) {
  const Tensor& result = call.result();
  for (int64_t batch = 0; batch < result.size(0); ++batch) {
    for (const Index& output : spatial_indices(result)) {
      const std::vector<double> sums = transposed_sums(call, batch, output);
      for (int64_t channel = 0; channel < result.size(1); ++channel) {
        result.store(full_index(batch, channel, output), sums[channel] + bias_of(call, channel));
      }
    }
  }
}

void run_max_pool(const Call& call) {
  for_each_cover(call, call.result(), [&](const Index& at, const Cover& cover) {
    double greatest = -infinity;
    for (const double value : cover.values) {
      greatest = maximum(greatest, value);
    }
    call.result().store(at, greatest);
  });
}

void run_average_pool(const Call& call) {
  const bool count_padding = call.node.flag("count_padding");
  for_each_cover(call, call.result(), [&](const Index& at, const Cover& cover) {
    double sum = 0;
    for (const double value : cover.values) {
      sum += value;
    }
    call.result().store(at, sum / cover.divisor(count_padding));
  });
}

}  // namespace

std::span<const Operator> convolution_operators() {
  static constexpr Operator operators[] = {
      {"convolution", Class::core, 3, "strides dilations pads_begin pads_end groups",
       run_convolution},
      {"fused_convolution", Class::composite, 4,
       "strides dilations pads_begin pads_end groups activation slope", run_fused_convolution},
      {"convolution_transposed", Class::core, 3,
       "strides dilations pads_begin pads_end output_padding groups", run_convolution_transposed},
      {"max_pool", Class::core, 1, "kernel strides dilations pads_begin pads_end ceil_mode",
       run_max_pool},
      {"average_pool", Class::core, 1,
       "kernel strides dilations pads_begin pads_end ceil_mode count_padding", run_average_pool},
  };
  return operators;
}

}  // namespace tenon::reference
