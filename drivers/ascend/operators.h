// The table of operators, by family, and the steps that their recipes share.
#pragma once

#include "drivers/ascend/recipe.h"
#include "drivers/common/dtypes.h"
#include "drivers/common/recipe_rows.h"

namespace tenon::ascend {

// A row need not check dtypes, ranks or sizes that aclnn refuses by itself, only those that aclnn
// would compute in another way.
using Row = driver::RecipeRow<Recipe>;

std::vector<Row> attention_rows();
std::vector<Row> elementwise_rows();
std::vector<Row> movement_rows();
std::vector<Row> product_rows();
std::vector<Row> reduction_rows();
std::vector<Row> window_rows();

// The dtype that an operator computes in, for that of its operands.
using Widening = tn_dtype (*)(tn_dtype);

inline tn_dtype unchanged(tn_dtype dtype) {
  return dtype;
}

// Several operators take no short integers, and none promises that they wrap.
inline tn_dtype wide_integers(tn_dtype dtype) {
  return !driver::is_float(dtype) && TN_DTYPE_BITS(dtype) < 32 ? TN_I32 : dtype;
}

// For whatever would round more than once in 16 bits.
inline tn_dtype wide(tn_dtype dtype) {
  return driver::is_float(dtype) ? TN_F32 : wide_integers(dtype);
}

// ---- In conversions.cpp ----

// As `copy` does, or `cast` if the dtypes differ. No stride may be negative.
void assign(Recipe& recipe, const Value& target, const Value& source);
// The value itself if it has that dtype, or is left out.
Value converted(Recipe& recipe, const Value& value, tn_dtype dtype);
// An input, in the dtype that `widening` gives.
Value widened_input(Recipe& recipe, const NodeView& node, size_t index, Widening widening = wide);
// A tensor of one element.
Value constant(Recipe& recipe, tn_dtype dtype, Number number);

// Has `compute` fill a dense tensor of that dtype and shape, which ends up in the output.
void produce(Recipe& recipe, const Value& output, tn_dtype dtype, const Sizes& shape,
             const std::function<void(const Value&)>& compute);

// ---- In elementwise.cpp. Each gives a new temporary. ----

Value apply(Recipe& recipe, aclnn::Binary op, const Value& a, const Value& b);
Value apply(Recipe& recipe, aclnn::Scaled op, const Value& a, const Value& b);
Value compare(Recipe& recipe, aclnn::Binary op, const Value& a, const Value& b);
Value choose(Recipe& recipe, const Value& condition, const Value& a, const Value& b);

inline Sizes list_of(const NodeView& node, std::string_view attribute) {
  const std::span<const int64_t> integers = node.integers(attribute);
  return {integers.begin(), integers.end()};
}

}  // namespace tenon::ascend
