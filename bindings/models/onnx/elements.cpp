#include "bindings/models/onnx/elements.h"

#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <tenon/cpp/tensor_type.hpp>

#include "bindings/models/float_formats.h"
#include "bindings/models/onnx/lowering.h"

namespace tenon::models::onnx {
namespace {

struct DataType {
  std::string_view name;
  tn_dtype dtype = 0;
};

// By their numbers in TensorProto.DataType.
constexpr std::array<DataType, 27> data_types{{
    {"undefined"},
    {"float", TN_F32},
    {"uint8", TN_U8},
    {"int8", TN_I8},
    {"uint16", TN_U16},
    {"int16", TN_I16},
    {"int32", TN_I32},
    {"int64", TN_I64},
    {"string"},
    {"bool", TN_BOOL},
    {"float16", TN_F16},
    {"double", TN_F64},
    {"uint32", TN_U32},
    {"uint64", TN_U64},
    {"complex64"},
    {"complex128"},
    {"bfloat16", TN_BF16},
    {"float8e4m3fn"},
    {"float8e4m3fnuz"},
    {"float8e5m2"},
    {"float8e5m2fnuz"},
    {"uint4"},
    {"int4"},
    {"float4e2m1"},
    {"float8e8m0"},
    {"uint2"},
    {"int2"},
}};

bool is_signed(tn_dtype dtype) {
  return TN_DTYPE_CODE(dtype) == TN_CODE_INT;
}

// An element is the low bytes of each "bits" below.
uint64_t saturated_bits(tn_dtype dtype, double value) {
  const uint32_t width = TN_DTYPE_BITS(dtype) - (is_signed(dtype) ? 1 : 0);
  const uint64_t highest = UINT64_MAX >> (64 - width);
  const double limit = std::ldexp(1.0, static_cast<int>(width));
  if (std::isnan(value) || (value < 0 && !is_signed(dtype))) {
    return 0;
  }
  if (std::abs(value) >= limit) {
    return value > 0 ? highest : ~highest;
  }
  return value < 0 ? -static_cast<uint64_t>(-value) : static_cast<uint64_t>(value);
}

uint64_t to_bits(tn_dtype dtype, double value) {
  switch (dtype) {
    case TN_F16:
      return to_f16(static_cast<float>(value));
    case TN_BF16:
      return to_bf16(static_cast<float>(value));
    case TN_F32:
      return std::bit_cast<uint32_t>(static_cast<float>(value));
    case TN_F64:
      return std::bit_cast<uint64_t>(value);
    case TN_BOOL:
      return value != 0 ? 1 : 0;
    default:
      return saturated_bits(dtype, value);
  }
}

uint64_t to_bits(tn_dtype dtype, int64_t value) {
  const bool wraps = !is_float(dtype) && dtype != TN_BOOL;
  return wraps ? static_cast<uint64_t>(value) : to_bits(dtype, static_cast<double>(value));
}

double to_real(tn_dtype dtype, uint64_t bits) {
  switch (dtype) {
    case TN_F16:
      return from_f16(static_cast<uint16_t>(bits));
    case TN_BF16:
      return from_bf16(static_cast<uint16_t>(bits));
    case TN_F32:
      return std::bit_cast<float>(static_cast<uint32_t>(bits));
    case TN_F64:
      return std::bit_cast<double>(bits);
    default:
      return is_signed(dtype) ? static_cast<double>(static_cast<int64_t>(bits))
                              : static_cast<double>(bits);
  }
}

int64_t to_integer(tn_dtype dtype, uint64_t bits) {
  return static_cast<int64_t>(is_float(dtype) ? to_bits(TN_I64, to_real(dtype, bits)) : bits);
}

template <typename Number>
std::string encode_all(tn_dtype dtype, std::span<const Number> values) {
  const uint64_t size = dtype_size(dtype);
  std::string bytes(values.size() * size, 0);
  for (size_t index = 0; index < values.size(); ++index) {
    const uint64_t bits = to_bits(dtype, values[index]);
    std::memcpy(&bytes[index * size], &bits, size);
  }
  return bytes;
}

template <typename Number>
std::vector<Number> decode_all(tn_dtype dtype, std::string_view bytes,
                               Number (*convert)(tn_dtype, uint64_t)) {
  const uint64_t size = dtype_size(dtype);
  const uint64_t sign = is_signed(dtype) ? uint64_t{1} << (TN_DTYPE_BITS(dtype) - 1) : 0;
  std::vector<Number> values(bytes.size() / size);
  for (size_t index = 0; index < values.size(); ++index) {
    uint64_t bits = 0;
    std::memcpy(&bits, &bytes[index * size], size);
    values[index] = convert(dtype, (bits ^ sign) - sign);
  }
  return values;
}

}  // namespace

tn_dtype to_dtype(int64_t data_type) {
  if (data_type < 0 || data_type >= std::ssize(data_types)) {
    refuse("the data type " + std::to_string(data_type));
  }
  const DataType& found = data_types[data_type];
  if (found.dtype == 0) {
    refuse("the data type " + std::string(found.name));
  }
  return found.dtype;
}

std::string encode(tn_dtype dtype, std::span<const double> values) {
  return encode_all(dtype, values);
}

std::string encode(tn_dtype dtype, std::span<const int64_t> values) {
  return encode_all(dtype, values);
}

std::vector<double> decode_reals(tn_dtype dtype, std::string_view bytes) {
  return decode_all(dtype, bytes, to_real);
}

std::vector<int64_t> decode_integers(tn_dtype dtype, std::string_view bytes) {
  return decode_all(dtype, bytes, to_integer);
}

}  // namespace tenon::models::onnx
