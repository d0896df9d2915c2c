// Borders, and blocks that move between space and channels.
#include <algorithm>

#include "bindings/models/onnx/operators/formulas.h"
#include "bindings/models/onnx/operators/operators.h"

namespace tenon::models::onnx {
namespace {

std::string_view read_pad_mode(const NodeInfo& node) {
  return node.choice("mode", {"constant", "reflect", "edge", "wrap"});
}

// Extends an axis with its own elements.
Tensor extended(const Node& node, const Tensor& x, int64_t axis, const Dim& before,
                const Dim& after) {
  if (before.is(0) && after.is(0)) {
    return x;
  }
  const Dim length = x.dim(axis);
  const Tensor last = node.from_dim(length - 1);
  const Tensor place = node.iota(before + length + after) - node.from_dim(before);
  const std::string_view mode = read_pad_mode(node);
  if (mode == "edge") {
    return gather(x, apply("clamp", {place, place.literal(0), last}), axis);
  }
  if (mode == "wrap") {
    return gather(x, modulo(place, node.from_dim(length)), axis);
  }
  const Tensor period = last * 2;
  const Tensor phase = modulo(place, period);
  return gather(x, binary("minimum", phase, period - phase), axis);
}

Tensor border_value(const Node& node) {
  const Tensor given = node.optional_input(2);
  // Some exporters leave it out by giving no elements.
  return given && !given.count().is(0) ? given.reshape({})
                                       : node.input(0).literal(node.real("value", 0));
}

void lower_pad(Node& node) {
  Tensor x = node.input(0);
  const Shape pads = node.opset() < 11 ? to_shape(node.integers("pads")) : node.input(1).dims();
  const Integers axes = node.has_input(3) ? node.input(3).integers() : axes_between(0, x.rank());
  require(pads.size() == 2 * axes.size(), "pads needs two entries for each axis");
  Shape before(x.rank(), 0);
  Shape after(x.rank(), 0);
  for (size_t index = 0; index < axes.size(); ++index) {
    before[x.axis(axes[index])] = pads[index];
    after[x.axis(axes[index])] = pads[axes.size() + index];
  }

  const Tensor value = border_value(node);
  const bool is_constant = read_pad_mode(node) == "constant";
  const auto is_plain = [](const Dim& amount) { return amount.is_static() && amount >= 0; };
  if (is_constant && x.rank() > 0 && std::all_of(pads.begin(), pads.end(), is_plain)) {
    node.output(apply("pad", {x, value}, {{"pads_begin", before}, {"pads_end", after}}));
    return;
  }
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (is_constant) {
      x = padded(x, axis, before[axis], after[axis], value);
    } else {
      x = padded(x, axis, minimum(before[axis], 0), minimum(after[axis], 0), value);
      x = extended(node, x, axis, maximum(before[axis], 0), maximum(after[axis], 0));
    }
  }
  node.output(x);
}

// An odd element is added behind, and cut from behind.
void lower_center_crop_pad(Node& node) {
  Tensor x = node.input(0);
  const Shape sizes = node.input(1).dims();
  const Integers axes = node.integers("axes", axes_between(0, x.rank()));
  require(sizes.size() == axes.size(), "shape needs an entry for each axis");
  for (size_t index = 0; index < axes.size(); ++index) {
    const Dim growth = sizes[index] - x.dim(axes[index]);
    const Dim before = growth >= 0 ? growth / 2 : (growth + 1) / 2;
    x = padded(x, axes[index], before, growth - before, x.literal(0));
  }
  node.output(x);
}

Dim read_block(const Node& node) {
  const int64_t block = node.integer("blocksize");
  require(block > 0, "blocksize must be positive");
  require(node.input(0).rank() == 4, "the input needs rank 4");
  return block;
}

bool is_depth_first(const NodeInfo& node) {
  return node.choice("mode", {"DCR", "CRD"}) == "DCR";
}

void lower_depth_to_space(Node& node) {
  const Dim block = read_block(node);
  const Tensor x = node.input(0);
  const Dim batch = x.dim(0);
  const Dim channels = x.dim(1) / (block * block);
  const Dim height = x.dim(2);
  const Dim width = x.dim(3);
  const Tensor blocks =
      is_depth_first(node)
          ? x.reshape({batch, block, block, channels, height, width}).transpose({0, 3, 4, 1, 5, 2})
          : x.reshape({batch, channels, block, block, height, width}).transpose({0, 1, 4, 2, 5, 3});
  node.output(blocks.reshape({batch, channels, height * block, width * block}));
}

void lower_space_to_depth(Node& node) {
  const Dim block = read_block(node);
  const Tensor x = node.input(0);
  const Dim height = x.dim(2) / block;
  const Dim width = x.dim(3) / block;
  const Tensor blocks = x.reshape({x.dim(0), x.dim(1), height, block, width, block});
  const Shape result{x.dim(0), x.dim(1) * block * block, height, width};
  node.output(blocks.transpose({0, 3, 5, 1, 2, 4}).reshape(result));
}

}  // namespace

void define_padding(Lowerings& lowerings) {
  lowerings.push_back({"CenterCropPad", 18, lower_center_crop_pad});
  lowerings.push_back({"DepthToSpace", 1, lower_depth_to_space, is_depth_first});
  lowerings.push_back({"Pad", 2, lower_pad, read_pad_mode});
  lowerings.push_back({"SpaceToDepth", 1, lower_space_to_depth});
}

}  // namespace tenon::models::onnx
