// The gradients of convolution and pooling.
#include "drivers/reference/arithmetic.h"
#include "drivers/reference/window.h"

namespace tenon::reference {
namespace {

void run_convolution_backward_weight(const Call& call) {
  const Tensor& gradient = call.inputs[1];
  const Tensor& result = call.result();
  const Window window(call);
  const int64_t filters_per_group = result.size(0) / call.node.integer("groups");
  std::vector<double> sums(result.indices().count(), 0);
  const int64_t filter_size = std::ssize(sums) / result.size(0);

  for (int64_t batch = 0; batch < gradient.size(0); ++batch) {
    for (const Index& output : spatial_indices(gradient)) {
      const std::vector<double> patch =
          load_patch(call.inputs[0], batch, window, output, spatial_indices(result));
      for (int64_t filter = 0; filter < result.size(0); ++filter) {
        const double factor = gradient.load(full_index(batch, filter, output));
        const int64_t group_start = filter / filters_per_group * filter_size;
        for (int64_t element = 0; element < filter_size; ++element) {
          sums[filter * filter_size + element] += factor * patch[group_start + element];
        }
      }
    }
  }
  result.store_all(sums);
}

int64_t winning_position(const Cover& cover) {
  size_t best = 0;
  for (size_t tap = 1; tap < cover.values.size() && !std::isnan(cover.values[best]); ++tap) {
    if (std::isnan(cover.values[tap]) || cover.values[tap] > cover.values[best]) {
      best = tap;
    }
  }
  return cover.positions.empty() ? -1 : cover.positions[best];
}

void run_max_pool_indices(const Call& call) {
  for_each_cover(call, call.result(), [&](const Index& at, const Cover& cover) {
    call.result().store(at, winning_position(cover));
  });
}

// Has `spread(cover, gradient, plane)` add each window's gradient to its plane of the result.
template <typename Spread>
void pool_backward(const Call& call, Spread spread) {
  const Tensor& gradient = call.inputs[1];
  const Tensor& result = call.result();
  const int64_t plane_size = spatial_indices(result).count();
  std::vector<double> sums(result.indices().count(), 0);
  for_each_cover(call, gradient, [&](const Index& at, const Cover& cover) {
    const int64_t plane = at[0] * result.size(1) + at[1];
    spread(cover, gradient.load(at), std::span(sums).subspan(plane * plane_size));
  });
  result.store_all(sums);
}

void run_max_pool_backward(const Call& call) {
  pool_backward(call, [](const Cover& cover, double gradient, std::span<double> plane) {
    if (!cover.positions.empty()) {
      plane[winning_position(cover)] += gradient;
    }
  });
}

void run_average_pool_backward(const Call& call) {
  const bool count_padding = call.node.flag("count_padding");
  pool_backward(call, [&](const Cover& cover, double gradient, std::span<double> plane) {
    for (const int64_t position : cover.positions) {
      plane[position] += gradient / cover.divisor(count_padding);
    }
  });
}

}  // namespace

std::span<const Operator> window_gradient_operators() {
  constexpr const char* pool = "kernel strides dilations pads_begin pads_end ceil_mode";
  static constexpr Operator operators[] = {
      {"convolution_backward_weight", Class::composite, 2,
       "kernel strides dilations pads_begin pads_end groups", run_convolution_backward_weight},
      {"max_pool_indices", Class::composite, 1, pool, run_max_pool_indices},
      {"max_pool_backward", Class::composite, 2, pool, run_max_pool_backward},
      {"average_pool_backward", Class::composite, 2,
       "kernel strides dilations pads_begin pads_end ceil_mode count_padding",
       run_average_pool_backward},
  };
  return operators;
}

}  // namespace tenon::reference
