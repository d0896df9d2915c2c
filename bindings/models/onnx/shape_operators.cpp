// Operators that make tensors, read their shapes, or move their elements.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "bindings/models/onnx/importer.h"
#include "bindings/models/onnx/trace.h"
#include "bindings/models/report.h"

namespace tenon::models::onnx {
namespace {

// The contents of an input that lists sizes or bounds.
Shape read_list(const Tensor& list) {
  require(!is_float(list.dtype()) && list.rank() <= 1,
          "a list of sizes must be a vector of integers");
  return list.dims();
}

Shape read_sizes(const Tensor& list) {
  Shape sizes = read_list(list);
  if (std::ranges::any_of(sizes, [](const Dim& size) { return size < 0; })) {
    reject("a size is negative in " + to_text(sizes));
  }
  return sizes;
}

// Counted from the front, in rising order.
std::set<int64_t> distinct_axes(const std::vector<int64_t>& axes, int64_t rank) {
  std::set<int64_t> distinct;
  for (const int64_t axis : axes) {
    if (axis < -rank || axis >= rank || !distinct.insert(axis < 0 ? axis + rank : axis).second) {
      reject(fmt::format("the axes {} are not distinct axes of rank {}", to_text(to_shape(axes)),
                         rank));
    }
  }
  return distinct;
}

void check_constant(const NodeInfo& node) {
  if (node.has("value_string") || node.has("value_strings")) {
    refuse("the data type string");
  }
}

void lower_constant(Node& node) {
  if (node.has("value_float")) {
    node.output(node.scalar(TN_F32, node.real("value_float")));
  } else if (node.has("value_int")) {
    node.output(node.from_dim(node.integer("value_int")));
  } else if (node.has("value_floats")) {
    const std::vector<double> values = node.reals("value_floats");
    node.output(node.constant(TN_F32, {std::ssize(values)}, values));
  } else if (node.has("value_ints")) {
    node.output(node.from_dims(to_shape(node.integers("value_ints"))));
  } else {
    node.output(node.tensor(node.has("sparse_value") ? "sparse_value" : "value"));
  }
}

void lower_constant_of_shape(Node& node) {
  const Tensor value = node.has("value") ? node.tensor("value") : node.scalar(TN_F32, 0);
  node.output(value.reshape({}).broadcast(read_sizes(node.input(0))));
}

void lower_shape(Node& node) {
  const Shape& shape = node.input(0).shape();
  const int64_t rank = std::ssize(shape);
  const auto bound = [&](int64_t axis) {
    return std::clamp<int64_t>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const int64_t start = bound(node.integer("start", 0));
  const int64_t end = std::max(start, bound(node.integer("end", rank)));
  node.output(node.from_dims({shape.begin() + start, shape.begin() + end}));
}

void lower_reshape(Node& node) {
  const Tensor data = node.input(0);
  Shape shape = read_list(node.input(1));
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    Dim& size = shape[axis];
    // Whether a size is 0 makes no difference if it is the input's own.
    if (axis < data.rank() && size.is(data.dim(axis))) {
      continue;
    }
    if (size < 0) {
      size = size.fixed();
    } else if (!node.flag("allowzero") && size == 0) {
      size = data.dim(axis);
    }
  }
  node.output(data.reshape(shape));
}

void lower_flatten(Node& node) {
  const Tensor x = node.input(0);
  const int64_t given = node.integer("axis", 1);
  const int64_t axis = given == x.rank() ? given : x.axis(given);
  const std::span<const Dim> shape = x.shape();
  node.output(x.reshape({product(shape.first(axis)), product(shape.subspan(axis))}));
}

void lower_squeeze(Node& node) {
  const Tensor x = node.input(0);
  const std::set<int64_t> axes = distinct_axes(node.list("axes", 1).value_or(Dims()), x.rank());
  Shape shape;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (axes.empty() ? x.dim(axis) != 1 : !axes.contains(axis)) {
      shape.push_back(x.dim(axis));
    } else if (!equate(x.dim(axis), 1)) {
      reject(fmt::format("axis {} of the shape {} is not 1", axis, to_text(x.shape())));
    }
  }
  node.output(x.reshape(shape));
}

void lower_unsqueeze(Node& node) {
  const Tensor x = node.input(0);
  const std::optional<Dims> axes = node.list("axes", 1);
  require(axes.has_value(), "axes is missing");
  Shape shape = x.shape();
  for (const int64_t axis : distinct_axes(*axes, x.rank() + std::ssize(*axes))) {
    shape.insert(shape.begin() + axis, 1);
  }
  node.output(x.reshape(shape));
}

void lower_transpose(Node& node) {
  const Tensor x = node.input(0);
  Dims reversed(x.rank());
  std::iota(reversed.rbegin(), reversed.rend(), 0);
  node.output(x.transpose(node.integers("perm", reversed)));
}

void lower_expand(Node& node) {
  const Tensor x = node.input(0);
  node.output(x.broadcast(broadcast_shapes(x.shape(), read_sizes(node.input(1)))));
}

// Each axis is viewed as the middle of three, so that the rank never passes Tenon's limit.
void lower_tile(Node& node) {
  Tensor x = node.input(0);
  const Shape repeats = read_sizes(node.input(1));
  require(std::ssize(repeats) == x.rank(), "repeats needs an entry for each axis");
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const Dim& times = repeats[axis];
    Shape shape = x.shape();
    const Dim outer = product(std::span(shape).first(axis));
    const Dim inner = product(std::span(shape).subspan(axis));
    shape[axis] = shape[axis] * times;
    if (x.dim(axis).is(1) || times.is(1)) {
      x = x.broadcast(shape);
    } else {
      x = x.reshape({outer, 1, inner}).broadcast({outer, times, inner}).reshape(shape);
    }
  }
  node.output(x);
}

void lower_slice(Node& node) {
  Tensor x = node.input(0);
  const bool has_inputs = node.opset() >= 10;
  const Shape starts = has_inputs ? read_list(node.input(1)) : to_shape(node.integers("starts"));
  const Shape ends = has_inputs ? read_list(node.input(2)) : to_shape(node.integers("ends"));
  Dims first_axes(starts.size());
  std::iota(first_axes.begin(), first_axes.end(), 0);
  const Dims axes = node.list("axes", 3).value_or(first_axes);
  const Dims steps = node.list("steps", 4).value_or(Dims(starts.size(), 1));
  require(
      ends.size() == starts.size() && axes.size() == starts.size() && steps.size() == starts.size(),
      "starts, ends, axes and steps differ in length");
  distinct_axes(axes, x.rank());
  for (size_t index = 0; index < axes.size(); ++index) {
    // Going backwards from before the front, ONNX starts at the first element; Python takes none.
    Dim start = starts[index];
    if (steps[index] < 0 && start < 0 && start < 0 - x.dim(axes[index])) {
      start = 0;
    }
    x = x.slice(axes[index], start, ends[index], steps[index]);
  }
  node.output(x);
}

Shape split_lengths(Node& node, const Dim& size) {
  if (node.optional_input(1)) {
    return read_sizes(node.input(1));
  }
  if (node.has("split")) {
    return to_shape(node.integers("split"));
  }
  const auto count = static_cast<int64_t>(node.output_count());
  require(node.integer("num_outputs", count) == count, "num_outputs is not the number of outputs");
  const Dim length = (size + (count - 1)) / count;
  Shape lengths(count, length);
  if (node.opset() >= 18) {
    lengths.back() = size - length * (count - 1);
  }
  return lengths;
}

void lower_split(Node& node) {
  const Tensor x = node.input(0);
  const int64_t axis = node.integer("axis", 0);
  const Shape lengths = split_lengths(node, x.dim(axis));
  if (lengths.size() != node.output_count() ||
      std::ranges::any_of(lengths, [](const Dim& length) { return length < 0; }) ||
      !equate(std::accumulate(lengths.begin(), lengths.end(), Dim(0)), x.dim(axis))) {
    reject(fmt::format("axis {} of {} does not split into {} outputs of the lengths {}", axis,
                       to_text(x.shape()), node.output_count(), to_text(lengths)));
  }
  Dim start = 0;
  for (size_t index = 0; index < lengths.size(); ++index) {
    node.output(index, x.slice(axis, start, start + lengths[index]));
    start = start + lengths[index];
  }
}

// As in ONNX Runtime, a part that adds nothing need not have the others' sizes. A loop of no turns
// gives such parts.
void lower_concat(Node& node) {
  const Tensor first = node.input(0);
  const int64_t axis = first.axis(node.integer("axis"));
  Tensors parts = node.inputs();
  std::erase_if(parts, [&](const Tensor& part) {
    return part.dtype() == first.dtype() && part.rank() == first.rank() && part.dim(axis).is(0);
  });
  node.output(concat(parts.empty() ? node.inputs() : parts, axis));
}

bool is_known(const Tensor& tensor) {
  return tensor.trace().record(tensor.index()).elements.has_value();
}

void lower_gather(Node& node) {
  const Tensor data = node.input(0);
  const Tensor indices = node.input(1);
  const int64_t axis = data.axis(node.integer("axis", 0));
  if (is_known(data) || !is_known(indices) || indices.rank() != 0) {
    node.output(apply("gather", {data, indices}, {{"axis", axis}, {"negative_indices", true}}));
    return;
  }
  // One known index is a view.
  const Dim index = indices.dims()[0];
  const Dim size = data.dim(axis);
  if (index >= size || index < 0 - size) {
    fail(TN_ERROR_OUT_OF_RANGE, "the index {} is out of range for axis {} of {}", index.text(),
         axis, to_text(data.shape()));
  }
  const Dim start = index < 0 ? index + size : index;
  node.output(data.slice(axis, start, start + 1).squeeze(axis));
}

Dim range_length(const Node& node, const Tensor& start, const Tensor& limit, const Tensor& delta) {
  const bool has_sizes = is_known(start) && is_known(limit);
  if (has_sizes || (!is_float(start.dtype()) && start.is_constant() && limit.is_constant())) {
    const int64_t step = delta.integer();
    require(step != 0, "delta must not be 0");
    const Dim distance = limit.dims()[0] - start.dims()[0];
    const Dim stride = step > 0 ? Dim(step) : 0 - Dim(step);
    return (maximum(step > 0 ? distance : 0 - distance, 0) + (stride - 1)) / stride;
  }
  if (!is_float(start.dtype())) {
    const int64_t step = delta.integer();
    require(step != 0, "delta must not be 0");
    const Tensor distance = limit.cast(TN_I64) - start.cast(TN_I64);
    const Tensor count = -apply("div", {-distance, node.from_dim(step)}, {{"rounding", "floor"}});
    return apply("maximum", {count, node.from_dim(0)}).measure();
  }
  // No tensor is longer, and up to here a double counts exactly.
  constexpr double longest = 0x1p53;
  const double first = start.real();
  const double last = limit.real();
  const double count = std::ceil((last - first) / delta.real());
  require(std::isfinite(count) && count < longest, "the range has no finite length");
  return static_cast<int64_t>(std::max(count, 0.0));
}

void lower_range(Node& node) {
  const Tensor start = node.input(0).reshape({});
  const Tensor limit = node.input(1).reshape({});
  const Tensor delta = node.input(2).reshape({});
  Tensor result = node.iota(range_length(node, start, limit, delta), start.dtype());
  if (!is_known(delta) || !delta.dims()[0].is(1)) {
    result = result * delta;
  }
  node.output(is_known(start) && start.dims()[0].is(0) ? result : result + start);
}

}  // namespace

void define_shape_operators(Lowerings& lowerings) {
  const Lowerings own{
      {"Constant", 1, lower_constant, check_constant},
      {"ConstantOfShape", 9, lower_constant_of_shape},
      {"Identity", 1, [](Node& node) { node.output(node.input(0)); }},
      {"Cast", 6, [](Node& node) { node.output(node.input(0).cast(node.dtype("to"))); },
       [](const NodeInfo& node) { node.dtype("to"); }},
      {"CastLike", 15, [](Node& node) { node.output(node.input(0).cast(node.input(1).dtype())); }},
      {"Shape", 1, lower_shape},
      {"Size", 1, [](Node& node) { node.output(node.from_dim(node.input(0).count())); }},
      {"Reshape", 5, lower_reshape},
      {"Flatten", 1, lower_flatten},
      {"Squeeze", 1, lower_squeeze},
      {"Unsqueeze", 1, lower_unsqueeze},
      {"Transpose", 1, lower_transpose},
      {"Expand", 8, lower_expand},
      {"Tile", 6, lower_tile},
      {"Slice", 1, lower_slice},
      {"Split", 2, lower_split},
      {"Concat", 4, lower_concat},
      {"Gather", 1, lower_gather},
      {"Range", 11, lower_range},
  };
  lowerings.insert(lowerings.end(), own.begin(), own.end());
}

}  // namespace tenon::models::onnx
