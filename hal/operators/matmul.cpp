#include "hal/operators/epilogue.h"

namespace tenon::hal {
namespace {

Shape with_matrix(Shape batch, const Dim& rows, const Dim& columns) {
  batch.push_back(rows);
  batch.push_back(columns);
  return batch;
}

Shapes infer_matmul(Inference& node) {
  const Shape& a = node.shape(0);
  const Shape& b = node.shape(1);
  node.require(a.size() >= 2 && b.size() >= 2, "both need rank 2 or more");
  const Dim& rows = a[a.size() - 2];
  const Dim& inner = a.back();
  node.require(inner == b[b.size() - 2], "inner dimensions differ");
  const Shape batch = node.broadcast({a.begin(), a.end() - 2}, {b.begin(), b.end() - 2});
  node.broadcast_input(0, with_matrix(batch, rows, inner));
  node.broadcast_input(1, with_matrix(batch, inner, b.back()));
  return {with_matrix(batch, rows, b.back())};
}

Shapes infer_linear(Inference& node) {
  Shape result = node.shape(0);
  const Shape& weight = node.shape(1);
  node.require(!result.empty() && weight.size() == 2, "x needs rank 1 or more, and weight rank 2");
  node.require(result.back() == weight[0], "inner dimensions differ");
  node.require(!node.has(2) || node.shape(2) == Shape{weight[1]},
               "bias needs an element for each column of weight");
  result.back() = weight[1];
  check_epilogue(node, result);
  return {result};
}

void expand_linear(Builder& builder) {
  const Expr x = builder.input(0).widened();
  const Expr weight = builder.input(1);
  Shape shape = x.shape();
  shape.pop_back();
  Expr result = apply("matmul", {x.reshape({element_count(shape), x.dim(-1)}), weight});
  if (const Expr bias = builder.input(2)) {
    result = result + bias.widened();
  }
  shape.push_back(weight.dim(1));
  expand_epilogue(builder, result.reshape(shape));
}

}  // namespace

void define_matmul(Definitions& definitions) {
  definitions.shape_rules["matmul"] = infer_matmul;
  definitions.shape_rules["linear"] = infer_linear;
  definitions.expansions["linear"] = expand_linear;
}

}  // namespace tenon::hal
