#include "bindings/models/onnx/operators/window.h"

#include <algorithm>
#include <string>
#include <tuple>
#include <utility>

namespace tenon::models::onnx {
namespace {

constexpr size_t most_spatial_axes = 3;

}  // namespace

Integers read_entries(const NodeInfo& node, std::string_view name, size_t count, int64_t least) {
  Integers entries = node.integers(name);
  if (entries.empty()) {
    entries.assign(count, least);
  }
  const auto is_too_small = [&](int64_t entry) { return entry < least; };
  if (entries.size() != count || std::any_of(entries.begin(), entries.end(), is_too_small)) {
    reject(std::string(name) + " is " + to_text(to_shape(entries)) + ", and needs " +
           std::to_string(count) + " entries of " + std::to_string(least) + " or more");
  }
  return entries;
}

Window::Window(const NodeInfo& node, Integers size)
    : kernel(std::move(size)),
      strides(read_entries(node, "strides", rank(), 1)),
      dilations(read_entries(node, "dilations", rank(), 1)) {
  if (rank() > most_spatial_axes) {
    refuse(std::to_string(rank()) + " spatial axes");
  }
  require(rank() > 0 && *std::min_element(kernel.begin(), kernel.end()) > 0, "the kernel is empty");
  const Integers pads = read_entries(node, "pads", 2 * rank(), 0);
  before.assign(pads.begin(), pads.begin() + std::ssize(kernel));
  after.assign(pads.begin() + std::ssize(kernel), pads.end());
}

Dim Window::reach(size_t axis) const {
  return Dim(kernel[axis] - 1) * dilations[axis] + 1;
}

void Window::split_padding(size_t axis, int64_t total, bool odd_behind) {
  before[axis] = odd_behind ? total / 2 : total - total / 2;
  after[axis] = total - before[axis];
}

Settings Window::settings() const {
  return {
      {"strides", strides}, {"dilations", dilations}, {"pads_begin", before}, {"pads_end", after}};
}

std::string_view read_auto_pad(const NodeInfo& node) {
  // Some exporters write an empty text for the default.
  return node.text("auto_pad", "").empty()
             ? "NOTSET"
             : node.choice("auto_pad", {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"});
}

Shape spatial_shape(const Tensor& x) {
  require(x.rank() > first_spatial_axis, "a batch, channels and a spatial axis are needed");
  return dims_between(x, first_spatial_axis, x.rank());
}

void bound_spatial_axes(const Tensor& x) {
  Shape products = spatial_shape(x);
  std::erase_if(products, [](const Dim& size) { return size.is_linear(); });
  std::ignore = fixed(products);
}

Window read_window(const NodeInfo& node, const Tensor& x, Integers kernel) {
  bound_spatial_axes(x);
  const Shape image = spatial_shape(x);
  require(image.size() == kernel.size(), "the kernel needs a size for each spatial axis");
  Window window(node, std::move(kernel));
  const std::string_view auto_pad = read_auto_pad(node);
  if (auto_pad == "NOTSET") {
    return window;
  }
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    Dim total = 0;
    if (auto_pad != "VALID") {
      // The last window starts within a stride of the end.
      const int64_t stride = window.strides[axis];
      const Dim tail = stride == 1 ? 1 : (image[axis] - 1) % stride + 1;
      total = maximum(window.reach(axis) - tail, 0);
    }
    window.split_padding(axis, total.fixed(), auto_pad == "SAME_UPPER");
  }
  return window;
}

Taps window_taps(const Node& node, const Window& window, const Shape& image, const Shape& counts) {
  Tensor position = node.from_dim(0);
  Tensor is_inside;
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    const auto steps = [&](size_t place, const Dim& count, int64_t step) {
      Shape shape(2 * window.rank(), 1);
      shape[place] = count;
      return node.iota(count).reshape(shape) * node.from_dim(step);
    };
    const Tensor starts = steps(axis, counts[axis], window.strides[axis]);
    const Tensor offsets = steps(window.rank() + axis, window.kernel[axis], window.dilations[axis]);
    const Tensor coordinate = starts + offsets - node.from_dim(window.before[axis]);
    const Tensor nearest =
        apply("clamp", {coordinate, node.from_dim(0), node.from_dim(image[axis] - 1)});
    position = position * node.from_dim(image[axis]) + nearest;
    is_inside = optional_and(is_inside, binary("equal", coordinate, nearest));
  }
  const Shape shape{product(counts), product(to_shape(window.kernel))};
  return {position.reshape(shape), is_inside.reshape(shape)};
}

}  // namespace tenon::models::onnx
