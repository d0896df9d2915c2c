// Convolutions, and Col2Im.
#include <algorithm>

#include "bindings/models/onnx/operators/activations.h"
#include "bindings/models/onnx/operators/operators.h"
#include "bindings/models/onnx/operators/window.h"

namespace tenon::models::onnx {
namespace {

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
  Integers extra = read_entries(node, "output_padding", window.rank(), 0);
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
