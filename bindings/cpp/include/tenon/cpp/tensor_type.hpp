// Element types and tensor types.
#pragma once

#include <tenon/tenon.h>

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <tenon/cpp/error.hpp>
#include <vector>

namespace tenon {

using Dims = std::vector<int64_t>;

inline constexpr std::array<tn_dtype, 13> all_dtypes = {TN_BOOL, TN_I8,  TN_I16, TN_I32, TN_I64,
                                                        TN_U8,   TN_U16, TN_U32, TN_U64, TN_F16,
                                                        TN_BF16, TN_F32, TN_F64};

// The bytes of one element.
constexpr uint64_t dtype_size(tn_dtype dtype) {
  return TN_DTYPE_BITS(dtype) / 8;
}

// "f32", "bf16", "i64", "bool" and so on, as the schemas spell them.
inline std::string dtype_name(tn_dtype dtype) {
  const std::string bits = std::to_string(TN_DTYPE_BITS(dtype));
  switch (TN_DTYPE_CODE(dtype)) {
    case TN_CODE_INT:
      return "i" + bits;
    case TN_CODE_UINT:
      return "u" + bits;
    case TN_CODE_FLOAT:
      return "f" + bits;
    case TN_CODE_BFLOAT:
      return "bf" + bits;
    case TN_CODE_BOOL:
      return "bool";
    default:
      return "dtype " + std::to_string(dtype);
  }
}

inline tn_dtype dtype_from_name(std::string_view name) {
  for (const tn_dtype dtype : all_dtypes) {
    if (dtype_name(dtype) == name) {
      return dtype;
    }
  }
  throw Error(TN_ERROR_INVALID_ARGUMENT, "there is no dtype named '" + std::string(name) + "'");
}

// Row-major without gaps. As the ABI ignores the strides of such a type, they are left at zero.
inline tn_tensor_type dense(tn_dtype dtype, const Dims& shape) {
  if (shape.size() > TN_MAX_RANK) {
    throw Error(TN_ERROR_INVALID_ARGUMENT, "a shape has " + std::to_string(shape.size()) +
                                               " dimensions, and the most is " +
                                               std::to_string(TN_MAX_RANK));
  }
  tn_tensor_type type{};
  type.dtype = dtype;
  type.rank = static_cast<uint32_t>(shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    type.shape[axis] = shape[axis];
  }
  return type;
}

inline tn_tensor_type strided(tn_dtype dtype, const Dims& shape, const Dims& strides) {
  if (strides.size() != shape.size()) {
    throw Error(TN_ERROR_INVALID_ARGUMENT, "a tensor needs one stride for each dimension");
  }
  tn_tensor_type type = dense(dtype, shape);
  type.layout = TN_LAYOUT_STRIDED;
  for (size_t axis = 0; axis < strides.size(); ++axis) {
    type.strides[axis] = strides[axis];
  }
  return type;
}

inline Dims shape_of(const tn_tensor_type& type) {
  return {type.shape, type.shape + type.rank};
}

// For a type without symbols.
inline uint64_t element_count(const tn_tensor_type& type) {
  uint64_t count = 1;
  for (uint32_t axis = 0; axis < type.rank; ++axis) {
    count *= static_cast<uint64_t>(type.shape[axis]);
  }
  return count;
}

// The bytes that the elements take when they are dense.
inline uint64_t dense_size(const tn_tensor_type& type) {
  return element_count(type) * dtype_size(type.dtype);
}

}  // namespace tenon
