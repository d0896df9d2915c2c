#include "drivers/ascend/value.h"

#include <algorithm>
#include <numeric>

#include "drivers/common/dtypes.h"

namespace tenon::ascend {
namespace {

Value operand(Value::Base base, size_t index, const tn_tensor_type& type) {
  if (type.rank == 0) {
    return {base, index, 0, type.dtype, {1}, {1}};
  }
  return {base,
          index,
          0,
          type.dtype,
          {type.shape, type.shape + type.rank},
          {type.strides, type.strides + type.rank}};
}

}  // namespace

Value Value::input(const NodeView& node, size_t index) {
  return node.has_input(index) ? operand(Base::input, index, node.input(index)) : Value{};
}

Value Value::output(const NodeView& node, size_t index) {
  return operand(Base::output, index, node.output(index));
}

int64_t Value::count() const {
  return std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies());
}

Sizes Value::dense_strides(const Sizes& shape) {
  Sizes strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), int64_t{1},
                      std::multiplies());
  return strides;
}

Value Value::reshaped(const Sizes& wanted) const {
  if (!is_dense()) {
    driver::unsupported("aclnn needs this operand to be dense");
  }
  return {base, index, offset, dtype, wanted, dense_strides(wanted)};
}

Value Value::broadcast(const Sizes& wanted) const {
  Value result = *this;
  for (int64_t axis = 0; axis < rank(); ++axis) {
    result.strides[axis] = shape[axis] == wanted[axis] ? strides[axis] : 0;
  }
  result.shape = wanted;
  return result;
}

Value Value::without_repeats() const {
  Value result = *this;
  for (int64_t axis = 0; axis < rank(); ++axis) {
    result.shape[axis] = strides[axis] == 0 ? 1 : shape[axis];
  }
  return result.tidied();
}

Value Value::tidied() const {
  Value result = *this;
  const Sizes dense = dense_strides(shape);
  for (int64_t axis = 0; axis < rank(); ++axis) {
    result.strides[axis] = shape[axis] == 1 ? dense[axis] : strides[axis];
  }
  return result;
}

Value Value::narrowed(int64_t axis, int64_t place) const {
  Value result = *this;
  result.offset += place * strides[axis] * driver::element_size(dtype);
  result.shape[axis] = 1;
  return result;
}

Value Value::swapped(int64_t axis, int64_t other) const {
  Value result = *this;
  std::swap(result.shape[axis], result.shape[other]);
  std::swap(result.strides[axis], result.strides[other]);
  return result;
}

Value Value::as_image() const {
  constexpr Format by_spatial_rank[] = {Format::ncl, Format::nchw, Format::ncdhw};
  Value result = *this;
  result.format = by_spatial_rank[rank() - 3];
  return result;
}

Sizes common_shape(std::span<const Value> values) {
  Sizes shape = std::ranges::max_element(values, {}, &Value::rank)->shape;
  for (const Value& value : values) {
    std::transform(value.shape.begin(), value.shape.end(), shape.begin(), shape.begin(),
                   std::ranges::max);
  }
  return shape;
}

void shrink_repeats(std::span<Value> values, int64_t axes) {
  for (int64_t axis = 0; axis < axes; ++axis) {
    const auto repeats = [&](const Value& value) { return value.strides[axis] == 0; };
    // One of them must keep the result's size.
    for (Value& value : values.subspan(std::ranges::all_of(values, repeats) ? 1 : 0)) {
      value.shape[axis] = repeats(value) ? 1 : value.shape[axis];
    }
  }
  for (Value& value : values) {
    value = value.tidied();
  }
}

DataType data_type(tn_dtype dtype) {
  constexpr std::pair<tn_dtype, DataType> known[] = {
      {TN_F32, DataType::f32}, {TN_F16, DataType::f16}, {TN_BF16, DataType::bf16},
      {TN_I8, DataType::i8},   {TN_I16, DataType::i16}, {TN_I32, DataType::i32},
      {TN_I64, DataType::i64}, {TN_U8, DataType::u8},   {TN_BOOL, DataType::boolean},
  };
  for (const auto& [ours, theirs] : known) {
    if (ours == dtype) {
      return theirs;
    }
  }
  driver::unsupported("Ascend chips have no {}", driver::dtype_name(dtype));
}

}  // namespace tenon::ascend
