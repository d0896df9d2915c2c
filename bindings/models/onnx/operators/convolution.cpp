// Convolutions, and the windows that they share with pools.
#include <algorithm>
#include <string>
#include <tuple>
#include <utility>

#include "bindings/models/onnx/operators/activations.h"
#include "bindings/models/onnx/operators/operators.h"
#include "bindings/models/onnx/operators/window.h"

namespace tenon::models::onnx {
namespace {

constexpr size_t most_spatial_axes = 3;

// An attribute of `count` entries, which default to the least that is allowed.
Integers read_list(const NodeInfo& node, std::string_view name, size_t count, int64_t least) {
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

Integers read_kernel(const NodeInfo& node, const Tensor& weight) {
  Integers kernel = fixed(spatial_shape(weight));
  require(node.integers("kernel_shape", kernel) == kernel, "kernel_shape is not that of W");
  return kernel;
}

void require_channels(const Tensor& x, const Tensor& weight, const Dim& channels) {
  if (!equate(x.dim(1), channels)) {
    reject("the channels differ: X is " + to_text(x.shape()) + ", W is " + to_text(weight.shape()));
  }
}

void lower_conv(Node& node) {
  node.output(convolve(node, node.input(0), node.input(1), node.optional_input(2)));
}

void check_fused_conv(const NodeInfo& node) {
  read_auto_pad(node);
  if (node.has("activation")) {
    const size_t count = Activation(node.text("activation")).parameters.size();
    require(node.reals("activation_params").size() >= count, "activation_params is too short");
  }
}

void lower_fused_conv(Node& node) {
  Tensor result = convolve(node, node.input(0), node.input(1), node.optional_input(2));
  result = optional_sum(result, node.optional_input(3));
  if (node.has("activation")) {
    Activation activation(node.text("activation"));
    activation.parameters = node.reals("activation_params");
    result = activation(result);
  }
  node.output(result);
}

void lower_conv_transpose(Node& node) {
  const Tensor x = node.input(0);
  const Tensor weight = node.input(1);
  bound_spatial_axes(x);
  const Shape image = spatial_shape(x);
  Window window(node, read_kernel(node, weight));
  require(image.size() == window.rank(), "X and W differ in rank");
  require_channels(x, weight, weight.dim(0));
  Integers extra = read_list(node, "output_padding", window.rank(), 0);
  const std::string_view auto_pad = read_auto_pad(node);
  // Some exporters put the batch and the channels in front.
  const Integers wanted = node.integers("output_shape");
  require(wanted.empty() || wanted.size() == image.size() || std::ssize(wanted) == x.rank(),
          "output_shape needs an entry for each spatial axis");

  if (!wanted.empty() || auto_pad.starts_with("SAME")) {
    for (size_t axis = 0; axis < window.rank(); ++axis) {
      const int64_t stride = window.strides[axis];
      const Dim full = (image[axis] - 1) * stride + window.reach(axis) + extra[axis];
      const Dim target =
          wanted.empty() ? image[axis] * stride : wanted[wanted.size() - image.size() + axis];
      const int64_t excess = (full - target).fixed();
      window.split_padding(axis, std::max<int64_t>(excess, 0), auto_pad == "SAME_UPPER");
      extra[axis] -= std::min<int64_t>(excess, 0);
    }
  }
  Settings settings = window.settings();
  settings.emplace_back("output_padding", extra);
  settings.emplace_back("groups", node.integer("group", 1));
  node.output(apply("convolution_transposed", {x, weight, node.optional_input(2)}, settings));
}

void lower_col2im(Node& node) {
  const Tensor x = node.input(0);
  const Shape image = node.input(1).dims();
  const Window window(node, node.input(2).integers());
  require(x.rank() == 3, "the input needs rank 3");
  require(image.size() == window.rank(), "image_shape and block_shape differ in length");
  Shape counts;
  for (size_t axis = 0; axis < window.rank(); ++axis) {
    const Dim slack = image[axis] + window.before[axis] + window.after[axis] - window.reach(axis);
    counts.push_back(slack / window.strides[axis] + 1);
  }
  require(equate(x.dim(2), product(counts)), "the input needs a column for each block");

  // What falls in the padding is added to a spare element, past the image.
  const Dim area = product(image);
  const Taps taps = window_taps(node, window, image, counts);
  const Tensor targets = select(taps.is_inside, taps.position, node.from_dim(area));
  const Shape planes{x.dim(0), x.dim(1) / targets.dim(1)};
  const Tensor sums =
      apply("scatter",
            {x.literal(0).broadcast(joined(planes, {area + 1})), flattened(moved(targets, 0, 1)),
             x.reshape(joined(planes, {targets.count()}))},
            {{"axis", 2}, {"reduction", "add"}});
  node.output(sums.slice(2, 0, area).reshape(joined(planes, image)));
}

}  // namespace

Window::Window(const NodeInfo& node, Integers size)
    : kernel(std::move(size)),
      strides(read_list(node, "strides", rank(), 1)),
      dilations(read_list(node, "dilations", rank(), 1)) {
  if (rank() > most_spatial_axes) {
    refuse(std::to_string(rank()) + " spatial axes");
  }
  require(rank() > 0 && *std::min_element(kernel.begin(), kernel.end()) > 0, "the kernel is empty");
  const Integers pads = read_list(node, "pads", 2 * rank(), 0);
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

Tensor convolve(const NodeInfo& node, const Tensor& x, const Tensor& weight, const Tensor& bias) {
  Settings settings = read_window(node, x, read_kernel(node, weight)).settings();
  const int64_t groups = node.integer("group", 1);
  require_channels(x, weight, weight.dim(1) * groups);
  settings.emplace_back("groups", groups);
  return apply("convolution", {x, weight, bias}, settings);
}

void define_convolution(Lowerings& lowerings) {
  lowerings.push_back({"Col2Im", 18, lower_col2im});
  lowerings.push_back({"Conv", 1, lower_conv, read_auto_pad});
  lowerings.push_back({"ConvTranspose", 1, lower_conv_transpose, read_auto_pad});
  lowerings.push_back({"FusedConv", 1, lower_fused_conv, check_fused_conv, contrib_domain});
}

}  // namespace tenon::models::onnx
