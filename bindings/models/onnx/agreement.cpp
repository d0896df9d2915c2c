// What the importer knows of Tenon's shape rules, so that symbols survive them.
#include <algorithm>
#include <set>
#include <tuple>

#include "bindings/models/onnx/trace.h"

namespace tenon::models::onnx {
namespace {

int64_t axis_setting(const Tensor& tensor, const Settings& settings) {
  const Shape axis = find_setting(settings, "axis");
  return tensor.axis(axis.empty() ? 0 : axis[0].fixed());
}

void agree_concat(const Tensors& parts, const Settings& settings) {
  const int64_t joined = axis_setting(parts[0], settings);
  for (const Tensor& part : parts) {
    for (int64_t axis = 0; part.rank() == parts[0].rank() && axis < part.rank(); ++axis) {
      std::ignore = axis == joined || equate(part.dim(axis), parts[0].dim(axis));
    }
  }
}

void agree_matmul(const Shape& a, const Shape& b) {
  if (a.size() >= 2 && b.size() >= 2 && equate(a.back(), b[b.size() - 2])) {
    broadcast_shapes({a.begin(), a.end() - 2}, {b.begin(), b.end() - 2});
  }
}

// Equates what is left of the two shapes without the sizes that they share.
void agree_reshape(Shape from, const Shape& to) {
  Shape rest;
  for (const Dim& dim : to) {
    const auto same = std::ranges::find_if(from, [&](const Dim& other) { return other.is(dim); });
    if (same == from.end()) {
      rest.push_back(dim);
    } else {
      from.erase(same);
    }
  }
  std::ignore = equate(product(from), product(rest));
}

bool is_elementwise(std::string_view name) {
  static const std::set<std::string_view> names{
      "add",           "sub",     "mul",         "div",        "remainder",   "pow",
      "maximum",       "minimum", "bitwise_and", "bitwise_or", "bitwise_xor", "shift_left",
      "shift_right",   "equal",   "not_equal",   "less",       "less_equal",  "greater",
      "greater_equal", "select",  "clamp",       "swiglu"};
  return names.contains(name);
}

}  // namespace

Shape find_setting(const Settings& settings, std::string_view name) {
  const auto found =
      std::ranges::find_if(settings, [&](const Setting& setting) { return setting.name == name; });
  return found == settings.end() ? Shape() : found->dims;
}

void make_sizes_agree(std::string_view name, const Tensors& inputs, const Settings& settings) {
  if (name == "concat") {
    agree_concat(inputs, settings);
  } else if ((name == "matmul" || name == "linear") && inputs.size() >= 2) {
    agree_matmul(inputs[0].shape(), inputs[1].shape());
  } else if (name == "reshape") {
    agree_reshape(inputs[0].shape(), find_setting(settings, "shape"));
  } else if (name == "broadcast") {
    broadcast_shapes(inputs[0].shape(), find_setting(settings, "shape"));
  } else if (is_elementwise(name)) {
    Shape shape;
    for (const Tensor& input : inputs) {
      shape = broadcast_shapes(shape, input.shape());
    }
  }
}

void foresee_sizes(std::string_view name, const Tensors& inputs, const Settings& settings) {
  if (name == "concat") {
    const int64_t axis = axis_setting(inputs[0], settings);
    Dim length = 0;
    for (const Tensor& part : inputs) {
      length = length + part.dim(axis);
    }
  } else if (name == "pad") {
    const Shape before = find_setting(settings, "pads_begin");
    const Shape after = find_setting(settings, "pads_end");
    for (size_t axis = 0; axis < before.size(); ++axis) {
      std::ignore = inputs[0].shape()[axis] + before[axis] + after[axis];
    }
  }
}

}  // namespace tenon::models::onnx
