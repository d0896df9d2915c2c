#include "hal/operators/families.h"

namespace tenon::hal {
namespace {

constexpr size_t data = 0;
constexpr size_t indices = 1;
constexpr size_t updates = 2;

// The shape of the slices that the indices select.
Shape selected_slices(Inference& node) {
  const int64_t axis = node.axis();
  Shape result = node.shape(data);
  const auto place = result.erase(result.begin() + axis);
  result.insert(place, node.shape(indices).begin(), node.shape(indices).end());
  return result;
}

Shape selected_elements(Inference& node) {
  const Shape& shape = node.shape(data);
  const Shape& result = node.shape(indices);
  node.require(result.size() == shape.size(), "indices must have the rank of data");
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    node.require(axis == node.axis() || result[axis].never_exceeds(shape[axis]),
                 "indices must be no larger than data off the axis");
  }
  return result;
}

Shape checked(Inference& node, const Shape& selected) {
  if (node.shape(data)[node.axis()] == 0 && !is_empty(selected)) {
    fail(TN_ERROR_OUT_OF_RANGE, "every index is out of range: data is {}, empty along the axis",
         to_text(node.shape(data)));
  }
  return selected;
}

Shapes infer_scatter(Inference& node) {
  node.require(node.shape(indices).size() == 1, "indices must have rank 1");
  node.require(node.shape(updates) == checked(node, selected_slices(node)),
               "updates must be one slice of data for each index");
  return {node.shape(data)};
}

Shapes infer_scatter_elements(Inference& node) {
  node.require(node.shape(updates) == checked(node, selected_elements(node)),
               "updates must have the shape of indices");
  return {node.shape(data)};
}

Shapes infer_embedding_backward(Inference& node) {
  const Shape& gradient = node.shape(0);
  node.require(
      !gradient.empty() && Shape(gradient.begin(), gradient.end() - 1) == node.shape(indices),
      "gradient needs a row for each index");
  const Dim& rows = node.node().dim("rows");
  const int64_t padding = node.node().integer("padding_index");
  node.require(rows.upper_bound() >= 0, "rows is negative");
  node.require(
      padding >= -1 && padding < rows.upper_bound(),
      fmt::format("padding_index is {}, and must be -1 or one of the {} rows", padding, rows));
  if (rows == 0 && !is_empty(gradient)) {
    fail(TN_ERROR_OUT_OF_RANGE, "every index is out of range: there are no rows");
  }
  return {{rows, gradient.back()}};
}

void expand_embedding_backward(Builder& builder) {
  const Dim count = element_count(builder.input(indices).shape());
  const Expr ids = builder.input(indices).reshape({count});
  Expr rows = builder.input(0).widened().reshape({count, builder.input(0).dim(-1)});
  const Expr zero = rows.literal(0);
  if (const Dim& padding = builder.node().dim("padding_index"); padding != -1) {
    const Expr is_padding = apply("equal", {ids, builder.number(padding, ids.dtype())});
    rows = apply("select", {is_padding.reshape({count, 1}), zero, rows});
  }
  builder.output(apply("scatter", {zero.broadcast(builder.next_output().shape), ids, rows},
                       {{"reduction", std::string("add")}}));
}

}  // namespace

void define_indexing(Definitions& definitions) {
  definitions.shape_rules["gather"] = [](Inference& node) {
    return Shapes{checked(node, selected_slices(node))};
  };
  definitions.shape_rules["gather_elements"] = [](Inference& node) {
    return Shapes{checked(node, selected_elements(node))};
  };
  definitions.shape_rules["scatter"] = infer_scatter;
  definitions.shape_rules["scatter_elements"] = infer_scatter_elements;
  definitions.shape_rules["embedding_backward"] = infer_embedding_backward;
  definitions.expansions["embedding_backward"] = expand_embedding_backward;
}

}  // namespace tenon::hal
