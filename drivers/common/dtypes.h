// What a driver needs to know of a dtype.
#pragma once

#include <fmt/core.h>
#include <tenon/types.h>

#include <string>

namespace tenon::driver {

constexpr int64_t element_size(tn_dtype dtype) {
  return TN_DTYPE_BITS(dtype) / 8;
}

inline bool is_float(tn_dtype dtype) {
  return TN_DTYPE_CODE(dtype) == TN_CODE_FLOAT || TN_DTYPE_CODE(dtype) == TN_CODE_BFLOAT;
}

// As the schemas write it.
inline std::string dtype_name(tn_dtype dtype) {
  switch (TN_DTYPE_CODE(dtype)) {
    case TN_CODE_INT:
      return fmt::format("i{}", TN_DTYPE_BITS(dtype));
    case TN_CODE_UINT:
      return fmt::format("u{}", TN_DTYPE_BITS(dtype));
    case TN_CODE_FLOAT:
      return fmt::format("f{}", TN_DTYPE_BITS(dtype));
    case TN_CODE_BFLOAT:
      return fmt::format("bf{}", TN_DTYPE_BITS(dtype));
    case TN_CODE_BOOL:
      return "bool";
    default:
      return fmt::format("dtype {:#x}", dtype);
  }
}

}  // namespace tenon::driver
