// Matrix products. The matrix unit sums 16-bit floats in f32.
#include "drivers/ascend/operators.h"

namespace tenon::ascend {
namespace {

// aclnn multiplies no f32 by bf16, so a narrower b is widened at each launch.
void matmul(Recipe& recipe, const NodeView& node) {
  std::vector<Value> factors{Value::input(node, 0), Value::input(node, 1)};
  const Value output = Value::output(node);
  shrink_repeats(factors, output.rank() - 2);
  recipe.add(aclnn::matmul, factors[0], converted(recipe, factors[1], output.dtype),
             output.reshaped(output.shape), aclnn::keep_dtype);
}

void linear(Recipe& recipe, const NodeView& node) {
  const Value weight = converted(recipe, Value::input(node, 1), node.output().dtype);
  const int64_t rows = Value::input(node, 0).count() / weight.shape[0];
  const Value x = Value::input(node, 0).reshaped({rows, weight.shape[0]});
  const Value result = Value::output(node).reshaped({rows, weight.shape[1]});
  if (const Value bias = Value::input(node, 2)) {
    const Number unit = int64_t{1};
    recipe.add(aclnn::add_matmul, bias, x, weight, unit, unit, result, aclnn::keep_dtype);
  } else {
    recipe.add(aclnn::matmul, x, weight, result, aclnn::keep_dtype);
  }
}

}  // namespace

std::vector<Row> product_rows() {
  return {
      {"matmul", "", 2, matmul},
      {"linear", "", 3, linear},
  };
}

}  // namespace tenon::ascend
