// Moving values between dtypes as `cast` defines it, which is more than aclnnCast promises.
#include "drivers/ascend/operators.h"

namespace tenon::ascend {
namespace {

// Gives an i32 tensor whose elements are in the range of `dtype`, or at least of its bits.
Value brought_into_range(Recipe& recipe, const Value& source, tn_dtype dtype) {
  const int64_t size = int64_t{1} << TN_DTYPE_BITS(dtype);
  if (!driver::is_float(source.dtype)) {
    return apply(recipe, aclnn::bitwise_and, converted(recipe, source, TN_I32),
                 constant(recipe, TN_I32, size - 1));
  }
  const int64_t lowest = dtype == TN_U8 ? 0 : -size / 2;
  const Value real = converted(recipe, source, TN_F32);
  const Value clamped = recipe.temporary(TN_F32, source.shape);
  recipe.add(aclnn::clamp, real, constant(recipe, TN_F32, lowest),
             constant(recipe, TN_F32, lowest + size - 1), clamped);
  return converted(recipe, clamped, TN_I32);
}

}  // namespace

void assign(Recipe& recipe, const Value& target, const Value& source) {
  if (target.dtype == source.dtype) {
    recipe.add(aclnn::copy, target, source);
    return;
  }
  Value ready = source;
  if (source.dtype == TN_BOOL && !source.is_dense()) {
    // aclnnCast takes no other bool.
    ready = recipe.temporary(TN_BOOL, source.shape);
    assign(recipe, ready, source);
  } else if (source.dtype != TN_BOOL && target.dtype != TN_BOOL &&
             wide_integers(target.dtype) != target.dtype) {
    // A cast from i32 to i8 is exact only up to about 2,000.
    ready = brought_into_range(recipe, source, target.dtype);
  }
  recipe.add(aclnn::cast, ready, data_type(target.dtype), target);
}

Value converted(Recipe& recipe, const Value& value, tn_dtype dtype) {
  if (!value || value.dtype == dtype) {
    return value;
  }
  Value result = recipe.temporary(dtype, value.shape);
  assign(recipe, result, value);
  return result;
}

Value widened_input(Recipe& recipe, const NodeView& node, size_t index, Widening widening) {
  const Value input = Value::input(node, index);
  return converted(recipe, input, widening(input.dtype));
}

Value constant(Recipe& recipe, tn_dtype dtype, Number number) {
  Value result = recipe.temporary(dtype, {1});
  recipe.add(aclnn::fill, result, number);
  return result;
}

void produce(Recipe& recipe, const Value& output, tn_dtype dtype, const Sizes& shape,
             const std::function<void(const Value&)>& compute) {
  const Value target = output.reshaped(shape);
  if (dtype == output.dtype) {
    compute(target);
    return;
  }
  const Value result = recipe.temporary(dtype, shape);
  compute(result);
  assign(recipe, target, result);
}

}  // namespace tenon::ascend
