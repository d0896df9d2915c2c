#include <optional>

#include "drivers/reference/epilogue.h"
#include "drivers/reference/operator.h"

namespace tenon::reference {
namespace {

// The batch and the channel come before the spatial axes.
constexpr size_t leading_axes = 2;

// How the taps of a window line up with x. Each Index here has only the spatial axes.
class Window {
 public:
  explicit Window(const Call& call)
      : sizes_(call.inputs[0].shape().subspan(leading_axes)),
        strides_(call.node.integers("strides")),
        dilations_(call.node.integers("dilations")),
        pads_begin_(call.node.integers("pads_begin")),
        pads_end_(call.node.integers("pads_end")) {}

  // Where `tap` of the window for `output` falls. It may be outside x.
  Index place(const Index& output, const Index& tap) const {
    Index place{};
    for (size_t axis = 0; axis < sizes_.size(); ++axis) {
      place[axis] =
          output[axis] * strides_[axis] + tap[axis] * dilations_[axis] - pads_begin_[axis];
    }
    return place;
  }

  // For a transposed convolution: the place in x, if any, that `tap` carries to `output`.
  std::optional<Index> origin(const Index& output, const Index& tap) const {
    Index place{};
    for (size_t axis = 0; axis < sizes_.size(); ++axis) {
      const int64_t distance = output[axis] + pads_begin_[axis] - tap[axis] * dilations_[axis];
      if (distance % strides_[axis] != 0) {
        return std::nullopt;
      }
      place[axis] = distance / strides_[axis];
    }
    return is_inside(place) ? std::optional(place) : std::nullopt;
  }

  bool is_inside(const Index& place) const {
    for (size_t axis = 0; axis < sizes_.size(); ++axis) {
      if (place[axis] < 0 || place[axis] >= sizes_[axis]) {
        return false;
      }
    }
    return true;
  }

  bool overhangs_padding(const Index& place) const {
    for (size_t axis = 0; axis < sizes_.size(); ++axis) {
      if (place[axis] >= sizes_[axis] + pads_end_[axis]) {
        return true;
      }
    }
    return false;
  }

 private:
  std::span<const int64_t> sizes_;
  std::span<const int64_t> strides_;
  std::span<const int64_t> dilations_;
  std::span<const int64_t> pads_begin_;
  std::span<const int64_t> pads_end_;
};

Indices spatial_indices(const Tensor& tensor) {
  return Indices(tensor.shape().subspan(leading_axes));
}

Index full_index(int64_t batch, int64_t channel, const Index& place) {
  return {batch, channel, place[0], place[1], place[2]};
}

double bias_of(const Call& call, int64_t channel) {
  return call.node.has_input(2) ? call.inputs[2].load({channel}) : 0;
}

// What one window covers in every channel of x, in the order of a filter's elements.
std::vector<double> load_patch(const Tensor& x, int64_t batch, const Window& window,
                               const Index& output, const Indices& taps) {
  const int64_t tap_count = taps.count();
  std::vector<double> patch(x.size(1) * tap_count, 0);
  int64_t tap_number = 0;
  for (const Index& tap : taps) {
    const Index place = window.place(output, tap);
    if (window.is_inside(place)) {
      for (int64_t channel = 0; channel < x.size(1); ++channel) {
        patch[channel * tap_count + tap_number] = x.load(full_index(batch, channel, place));
      }
    }
    ++tap_number;
  }
  return patch;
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

// Stores `combine(values, padding)` for each window: its elements of x, and how many of its taps
// fall on padding.
template <typename Combine>
void pool(const Call& call, Combine combine) {
  const Window window(call);
  const Indices taps(call.node.integers("kernel"));
  std::vector<double> values;
  for (const Index& at : call.result().indices()) {
    values.clear();
    size_t padding = 0;
    for (const Index& tap : taps) {
      const Index place = window.place({at[2], at[3], at[4]}, tap);
      if (window.is_inside(place)) {
        values.push_back(call.inputs[0].load(full_index(at[0], at[1], place)));
      } else if (!window.overhangs_padding(place)) {
        ++padding;
      }
    }
    call.result().store(at, combine(values, padding));
  }
}

void run_max_pool(const Call& call) {
  pool(call, [](std::span<const double> values, size_t /*padding*/) {
    double greatest = -infinity;
    for (const double value : values) {
      greatest = maximum(greatest, value);
    }
    return greatest;
  });
}

void run_average_pool(const Call& call) {
  const bool count_padding = call.node.flag("count_padding");
  pool(call, [&](std::span<const double> values, size_t padding) {
    double sum = 0;
    for (const double value : values) {
      sum += value;
    }
    return sum / static_cast<double>(values.size() + (count_padding ? padding : 0));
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
