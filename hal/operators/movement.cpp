// Operators that make or move elements without computing on them.
#include <algorithm>
#include <numeric>

#include "hal/operators/families.h"

namespace tenon::hal {
namespace {

Shapes infer_reshape(Inference& node) {
  const Shape& given = node.node().dims("shape");
  const std::string refusal = "the elements do not fill the shape " + to_text(given);
  const Dim count = element_count(node.shape(0));
  Shape result = given;
  if (const auto unknown = std::ranges::find(result, Dim(-1)); unknown != result.end()) {
    node.require(std::ranges::count(result, Dim(-1)) == 1, "only one entry of shape may be -1");
    *unknown = 1;
    const std::optional<Dim> rest = count.divide_exactly(element_count(result));
    node.require(rest.has_value(), refusal);
    *unknown = rest.value_or(0);
  }
  node.require(element_count(result) == count, refusal);
  // At a size of zero, a -1 could stand for anything.
  node.set_attribute("shape", result);
  return {result};
}

Shapes infer_transpose(Inference& node) {
  const Shape& shape = node.shape(0);
  const std::vector<int64_t> permutation = node.list("permutation", shape.size(), 0);
  std::vector<int64_t> axes(shape.size());
  std::iota(axes.begin(), axes.end(), 0);
  node.require(std::ranges::is_permutation(permutation, axes),
               "permutation must name each axis once");
  Shape result;
  for (const int64_t axis : permutation) {
    result.push_back(shape[axis]);
  }
  return {result};
}

Shapes infer_broadcast(Inference& node) {
  node.broadcast_input(0, node.node().dims("shape"));
  return {node.node().dims("shape")};
}

Shapes infer_slice(Inference& node) {
  node.require(node.node().integer("step") != 0, "step must not be 0");
  Shape result = node.shape(0);
  Dim& sliced = result[node.axis()];
  sliced = slice_range(node.node(), sliced).length;
  return {result};
}

Shapes infer_concat(Inference& node) {
  const int64_t axis = node.axis();
  Shape result = node.shape(0);
  for (size_t input = 1; input < node.input_count(); ++input) {
    const Shape& part = node.shape(input);
    node.require(part.size() == result.size(), "the ranks differ");
    const Dim total = result[axis] + part[axis];
    result[axis] = part[axis];
    node.require(result == part, "the parts differ off the axis");
    result[axis] = total;
  }
  return {result};
}

Shapes infer_pad(Inference& node) {
  Shape result = node.shape(0);
  node.require(!node.has(1) || node.shape(1).empty(), "value must have rank 0");
  const std::vector<int64_t> before = node.list("pads_begin", result.size(), 0);
  const std::vector<int64_t> after = node.list("pads_end", result.size(), 0);
  for (size_t axis = 0; axis < result.size(); ++axis) {
    result[axis] = result[axis] + before[axis] + after[axis];
  }
  return {result};
}

void expand_pad(Builder& builder) {
  Expr result = builder.input(0);
  const Expr value = builder.input(1) ? builder.input(1) : result.literal(0);
  for (int64_t axis = 0; axis < result.rank(); ++axis) {
    const Dim& before = builder.node().dims("pads_begin")[axis];
    const Dim& after = builder.node().dims("pads_end")[axis];
    const auto border = [&](const Dim& width) {
      Shape shape = result.shape();
      shape[axis] = width;
      return value.broadcast(shape);
    };
    if (before != 0 || after != 0) {
      result = apply("concat", {border(before), result, border(after)}, {{"axis", Dim(axis)}});
    }
  }
  builder.output(result);
}

}  // namespace

SliceRange slice_range(const Node& slice, const Dim& axis_length) {
  // No axis is longer, so clamping to it changes nothing and keeps the sums below from overflowing.
  constexpr int64_t farthest = int64_t{1} << 61;
  const int64_t step = std::clamp(slice.integer("step"), -farthest, farthest);
  const Dim lowest = step > 0 ? 0 : -1;
  const Dim highest = axis_length + lowest;
  const auto resolve = [&](const Dim& bound) {
    const bool is_from_back = bound.is_static() && bound.value() < 0;
    const Dim index = is_from_back ? axis_length + std::max(bound.value(), -farthest) : bound;
    return maximum(minimum(index, highest), lowest);
  };
  const Dim start = resolve(slice.dim("start"));
  const Dim end = resolve(slice.dim("end"));
  const Dim distance = maximum(step > 0 ? end - start : start - end, 0);
  return {start, (distance + (std::abs(step) - 1)) / std::abs(step)};
}

void define_movement(Definitions& definitions) {
  definitions.shape_rules["reshape"] = infer_reshape;
  definitions.shape_rules["transpose"] = infer_transpose;
  definitions.shape_rules["broadcast"] = infer_broadcast;
  definitions.shape_rules["slice"] = infer_slice;
  definitions.shape_rules["concat"] = infer_concat;
  definitions.shape_rules["pad"] = infer_pad;
  definitions.shape_rules["iota"] = [](Inference& node) {
    return Shapes{Shape{node.node().dim("length")}};
  };
  definitions.shape_rules["random"] = [](Inference& node) {
    node.require(node.shape(0) == Shape{2}, "state must be [2]");
    return Shapes{node.node().dims("shape")};
  };
  definitions.expansions["pad"] = expand_pad;
}

}  // namespace tenon::hal
