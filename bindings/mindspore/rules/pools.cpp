// Pools, of which MindSpore has several generations, and their gradients.
#include <algorithm>

#include "bindings/mindspore/rules/settings.h"
#include "bindings/mindspore/rules/table.h"

namespace tenon::mindspore_plugin {
namespace {

using adapter::Windows;

// Windows over x [N, C, ...], as many as `pooled` has elements. Both give only their shapes.
class Pool {
 public:
  Pool(Windows windows, const Term& x, const Term& pooled) : windows_(std::move(windows)) {
    const int64_t first = x.rank() - std::ssize(windows_.kernel);
    const int64_t channels = x.size(first - 1);
    const int64_t batch = adapter::product_of(x.sizes(0, first - 1));
    shape_ = x.sizes(first, x.rank());
    pooled_shape_ = pooled.sizes(first, x.rank());
    // MindSpore pads a flat pool by making it one of depth 1.
    if (shape_.size() == 3 && shape_[0] == 1 && pooled_shape_[0] == 1 && windows_.kernel[0] == 1) {
      for (Dims* list : {&shape_, &pooled_shape_, &windows_.kernel, &windows_.strides,
                         &windows_.dilations, &windows_.pads_begin, &windows_.pads_end}) {
        list->erase(list->begin());
      }
    }
    shape_.insert(shape_.begin(), {batch, channels});
    pooled_shape_.insert(pooled_shape_.begin(), {batch, channels});
  }

  [[nodiscard]] Term greatest(const Term& x) const {
    return x.reshape(shape_).apply("max_pool", {}, covering());
  }

  [[nodiscard]] Term places_of_greatest(const Term& x) const {
    return x.reshape(shape_).apply("max_pool_indices", {}, covering());
  }

  [[nodiscard]] Term greatest_gradient(const Term& x, const Term& gradient) const {
    return x.reshape(shape_).apply("max_pool_backward", {gradient.reshape(pooled_shape_)},
                                   covering());
  }

  // A divisor of 0 stands for the number of elements in each window.
  void set_averaging(bool counts_padding, bool ceil_mode, int64_t divisor) {
    averaging_ = counts_padding && divisor == 0 ? windows_.of_pool(ceil_mode) : covering();
    averaging_.push_back({"count_padding", counts_padding || divisor != 0});
    if (divisor != 0) {
      scale_ =
          static_cast<double>(adapter::product_of(windows_.kernel)) / static_cast<double>(divisor);
    }
  }

  [[nodiscard]] Term average(const Term& x) const {
    return scaled(x.reshape(shape_).apply("average_pool", {}, averaging_));
  }

  [[nodiscard]] Term average_gradient(const Term& gradient) const {
    const Term x = gradient.like(0).broadcast(shape_);
    return x.apply("average_pool_backward", {scaled(gradient.reshape(pooled_shape_))}, averaging_);
  }

 private:
  // With enough padding behind that no window overhangs, whatever MindSpore's ceil_mode did.
  [[nodiscard]] NamedValues covering() const {
    Windows windows = windows_;
    for (size_t axis = 0; axis < windows.kernel.size(); ++axis) {
      const int64_t reach = windows.reach(axis, pooled_shape_[2 + axis]);
      const int64_t overhang = reach - windows.pads_begin[axis] - shape_[2 + axis];
      windows.pads_end[axis] = std::max(windows.pads_end[axis], overhang);
    }
    return windows.of_pool(false);
  }

  [[nodiscard]] Term scaled(const Term& x) const { return scale_ == 1 ? x : x * scale_; }

  Windows windows_;
  Dims shape_;
  Dims pooled_shape_;
  NamedValues averaging_;
  double scale_ = 1;
};

// Each generation's way to give the settings. They are also those of the gradient.

Pool pool_by_mode(const Call& call, const Term& x, const Term& pooled) {
  require_channels_first(call.attribute("format"));
  const Dims kernel = spatial(call.attribute("kernel_size").integers(), x.rank() - 2);
  return {windows_by_mode(call, x, call.attribute("pad_mode"), kernel,
                          call.attribute("strides").integers(), {1}),
          x, pooled};
}

Pool pool_with_argmax(const Call& call, const Term& x, const Term& pooled) {
  const int64_t count = x.rank() - 2;
  const Dims kernel = call.attribute(count == 3 ? "ksize" : "kernel_size").integers();
  return {padded_windows(spatial(kernel, count), call.attribute("strides").integers(),
                         call.attribute("dilation").integers(), call.attribute("pads").integers()),
          x, pooled};
}

Pool mint_max_pool(const Call& call, const Term& x, const Term& pooled) {
  const Dims kernel = spatial(call.integers(1), 2);
  const Dims strides = call.has(2) ? call.integers(2) : kernel;
  return {padded_windows(kernel, strides, call.integers(4), call.integers(3)), x, pooled};
}

Pool flat_average_pool(const Call& call, size_t first, const Term& x, const Term& pooled) {
  require_channels_first(call.integer(first + 3));
  Pool pool(windows_by_mode(call, x, call.integer(first + 2), spatial(call.integers(first), 2),
                            call.integers(first + 1), {1}),
            x, pooled);
  pool.set_averaging(false, false, 0);
  return pool;
}

Pool deep_average_pool(const Call& call, const Term& x, const Term& pooled) {
  Pool pool = pool_by_mode(call, x, pooled);
  pool.set_averaging(call.attribute("count_include_pad").integer() != 0,
                     call.attribute("ceil_mode").integer() != 0,
                     call.attribute("divisor_override").integer());
  return pool;
}

Pool mint_average_pool(const Call& call, size_t first, const Term& x, const Term& pooled) {
  Pool pool(padded_windows(spatial(call.integers(first), 2), call.integers(first + 1), {1},
                           call.integers(first + 2)),
            x, pooled);
  pool.set_averaging(call.flag(first + 4), call.flag(first + 3),
                     call.has(first + 5) ? call.integer(first + 5) : 0);
  return pool;
}

Rule maximum_with_places(Pool (*pool_of)(const Call&, const Term&, const Term&)) {
  return {[=](Call& call) -> Terms {
    const Term x = call.tensor(0);
    const Pool pool = pool_of(call, x, call.blank_result());
    return {pool.greatest(x), pool.places_of_greatest(x)};
  }};
}

// The arguments are x, the gradient, and places among the last so many dimensions.
Rule gradient_to_places(int64_t count) {
  return {[=](Call& call) -> Terms {
    const auto as_rows = [&](const Term& x) {
      const int64_t first = x.rank() - count;
      return x.reshape(
          {adapter::product_of(x.sizes(0, first)), adapter::product_of(x.sizes(first, x.rank()))});
    };
    return {as_rows(call.blank(0))
                .apply("scatter_elements", {as_rows(call.tensor(2)), as_rows(call.tensor(1))},
                       {{"axis", 1}, {"reduction", "add"}})};
  }};
}

// The windows of an adaptive pool along the last axis. They may overlap, and differ in length.
class AdaptiveWindows {
 public:
  AdaptiveWindows(const Term& like, int64_t size, int64_t count) : size_(size) {
    Dims starts;
    Dims lengths;
    for (int64_t window = 0; window < count; ++window) {
      starts.push_back(window * size / count);
      lengths.push_back(((window + 1) * size + count - 1) / count - starts.back());
    }
    adapter::Builder& builder = like.builder();
    const Term steps = builder.iota(count == 0 ? 0 : std::ranges::max(lengths));
    const Term length = builder.integers(lengths, {count, 1});
    is_inside_ = steps < length;
    places_ = builder.integers(starts, {count, 1}) + is_inside_.select(steps, steps.like(0));
    length_ = length.to(like.dtype());
  }

  [[nodiscard]] Term average(const Term& x) const {
    const Term members = x.apply("gather", {places_}, {{"axis", -1}});
    const Term means = is_inside_.select(members, x.like(0)).reduce("sum", {-1}) / length_;
    return means.reshape(means.sizes(0, x.rank()));
  }

  [[nodiscard]] Term gradient(const Term& given) const {
    const Term shares = is_inside_.select(given.unsqueeze(-1) / length_, given.like(0));
    Dims shape = given.shape();
    shape.back() = places_.count();
    const Term updates = shares.reshape(shape);
    shape.back() = size_;
    return given.like(0).broadcast(shape).apply("scatter", {places_.reshape({-1}), updates},
                                                {{"axis", -1}, {"reduction", "add"}});
  }

 private:
  int64_t size_;
  Term places_;  // [windows, the greatest length]
  Term is_inside_;
  Term length_;
};

bool is_global(const Term& pooled) {
  return pooled.size(-1) == 1 && pooled.size(-2) == 1;
}

Terms adaptive_average(Call& call) {
  const Term pooled = call.blank_result();
  if (is_global(pooled)) {
    return {call.tensor(0).reduce("mean", {-2, -1})};
  }
  Term x = call.wide(0);
  for (const int64_t axis : {-1, -2}) {
    x = AdaptiveWindows(x, x.size(-1), pooled.size(axis)).average(x).move_axis(-1, -2);
  }
  return {x};
}

Terms adaptive_average_gradient(Call& call) {
  const Term x = call.blank_result();
  Term gradient = call.wide(0);
  if (is_global(gradient)) {
    return {(gradient / static_cast<double>(x.size(-1) * x.size(-2))).broadcast(x.shape())};
  }
  for (const int64_t axis : {-1, -2}) {
    const AdaptiveWindows windows(gradient, x.size(axis), gradient.size(-1));
    gradient = windows.gradient(gradient).move_axis(-1, -2);
  }
  return {gradient};
}

void add_max_pools(Rules& table) {
  table["MaxPool"] = {[](Call& call) -> Terms {
    return {pool_by_mode(call, call.blank(0), call.blank_result()).greatest(call.tensor(0))};
  }};
  table["MaxPoolGrad"] = {[](Call& call) -> Terms {
    const Pool pool = pool_by_mode(call, call.blank(0), call.blank(1));
    return {pool.greatest_gradient(call.tensor(0), call.tensor(2))};
  }};
  table["MaxPool3D"] = table["MaxPool"];
  table["MaxPool3DGrad"] = table["MaxPoolGrad"];
  table["MaxPoolWithArgmaxV2"] = maximum_with_places(pool_with_argmax);
  table["MaxPoolGradWithArgmaxV2"] = gradient_to_places(2);
  table["MaxPool3DWithArgmax"] = maximum_with_places(pool_with_argmax);
  table["MaxPool3DGradWithArgmax"] = gradient_to_places(3);
  table["MaxPoolWithIndices"] = maximum_with_places(mint_max_pool);
  table["MaxPoolGradWithIndices"] = gradient_to_places(2);
}

void add_average_pools(Rules& table) {
  table["AvgPool"] = {[](Call& call) -> Terms {
    return {flat_average_pool(call, 1, call.blank(0), call.blank_result()).average(call.tensor(0))};
  }};
  table["AvgPoolGrad"] = {[](Call& call) -> Terms {
    const Pool pool = flat_average_pool(call, 3, call.blank(0), call.blank(1));
    return {pool.average_gradient(call.tensor(2))};
  }};
  table["AvgPool3D"] = {[](Call& call) -> Terms {
    return {deep_average_pool(call, call.blank(0), call.blank_result()).average(call.tensor(0))};
  }};
  table["AvgPool3DGrad"] = {[](Call& call) -> Terms {
    const Pool pool = deep_average_pool(call, call.blank_result(), call.blank(1));
    return {pool.average_gradient(call.tensor(1))};
  }};
  table["AvgPool2D"] = {[](Call& call) -> Terms {
    return {mint_average_pool(call, 1, call.blank(0), call.blank_result()).average(call.tensor(0))};
  }};
  table["AvgPool2DGrad"] = {[](Call& call) -> Terms {
    const Pool pool = mint_average_pool(call, 2, call.blank(1), call.blank(0));
    return {pool.average_gradient(call.tensor(0))};
  }};
  table["AdaptiveAvgPool2D"] = {adaptive_average};
  table["AdaptiveAvgPool2DGrad"] = {adaptive_average_gradient};
  table["AdaptiveAvgPool2DExt"] = {adaptive_average};
  table["AdaptiveAvgPool2DGradExt"] = {adaptive_average_gradient};
}

}  // namespace

void add_pools(Rules& table) {
  add_max_pools(table);
  add_average_pools(table);
}

}  // namespace tenon::mindspore_plugin
