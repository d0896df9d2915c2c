#include "bindings/cli/onnx/tensor.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <limits>

#include "bindings/cli/onnx/output.h"
#include "bindings/models/float_formats.h"

namespace tenon::cli {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

template <typename Element>
Element load(const tn_host_tensor& tensor, uint64_t index) {
  return static_cast<const Element*>(tensor.data)[index];
}

// An element of an integer dtype or of bool, with its sign extended. A double would round it.
uint64_t integer_bits(const tn_host_tensor& tensor, uint64_t index) {
  const uint64_t size = dtype_size(tensor.type.dtype);
  uint64_t bits = 0;
  std::memcpy(&bits, static_cast<const std::byte*>(tensor.data) + index * size, size);
  if (TN_DTYPE_CODE(tensor.type.dtype) != TN_CODE_INT) {
    return bits;
  }
  const uint32_t unused = 64 - TN_DTYPE_BITS(tensor.type.dtype);
  return static_cast<int64_t>(bits << unused) >> unused;
}

std::string element_text(const tn_host_tensor& tensor, uint64_t index) {
  if (is_float(tensor.type.dtype)) {
    return fmt::format("{:.7g}", element(tensor, index));
  }
  const uint64_t bits = integer_bits(tensor, index);
  return tensor.type.dtype == TN_U64 ? std::to_string(bits)
                                     : std::to_string(static_cast<int64_t>(bits));
}

Dims position_of(uint64_t index, const tn_tensor_type& type) {
  Dims position(type.rank);
  for (uint32_t axis = type.rank; axis-- > 0;) {
    position[axis] = static_cast<int64_t>(index % type.shape[axis]);
    index /= type.shape[axis];
  }
  return position;
}

}  // namespace

void HostTensor::set(uint64_t index, double value) {
  const uint64_t size = dtype_size(type.dtype);
  // Hosts are little-endian, so a narrower integer is the start of a wider one.
  const auto store = [&](auto bits) {
    std::memcpy(bytes.data() + index * size, &bits, std::min<uint64_t>(size, sizeof bits));
  };
  switch (type.dtype) {
    case TN_F16:
      return store(models::to_f16(static_cast<float>(value)));
    case TN_BF16:
      return store(models::to_bf16(static_cast<float>(value)));
    case TN_F32:
      return store(static_cast<float>(value));
    case TN_F64:
      return store(value);
    default:
      return store(static_cast<int64_t>(value));
  }
}

bool is_float(tn_dtype dtype) {
  return TN_DTYPE_CODE(dtype) == TN_CODE_FLOAT || TN_DTYPE_CODE(dtype) == TN_CODE_BFLOAT;
}

std::string type_text(const tn_tensor_type& type) {
  return fmt::format("{} [{}]", dtype_name(type.dtype), fmt::join(shape_of(type), ", "));
}

tn_tensor_type checked_type(tn_dtype dtype, const Dims& shape) {
  const tn_tensor_type type = dense(dtype, shape);
  auto size = static_cast<int64_t>(dtype_size(dtype));
  for (const int64_t length : shape) {
    // The strides of an empty tensor must not overflow either.
    if (__builtin_mul_overflow(size, std::max<int64_t>(length, 1), &size)) {
      fail("the size of {} overflows 64 bits", type_text(type));
    }
  }
  return type;
}

double element(const tn_host_tensor& tensor, uint64_t index) {
  switch (tensor.type.dtype) {
    case TN_F16:
      return models::from_f16(load<uint16_t>(tensor, index));
    case TN_BF16:
      return models::from_bf16(load<uint16_t>(tensor, index));
    case TN_F32:
      return load<float>(tensor, index);
    case TN_F64:
      return load<double>(tensor, index);
    case TN_U64:
      return static_cast<double>(load<uint64_t>(tensor, index));
    default:
      return static_cast<double>(static_cast<int64_t>(integer_bits(tensor, index)));
  }
}

HostTensor converted(const tn_host_tensor& tensor, tn_dtype float_dtype) {
  const tn_tensor_type type = dense(float_dtype, shape_of(tensor.type));
  HostTensor result{tensor.name, type, std::vector<std::byte>(dense_size(type))};
  const uint64_t count = element_count(type);
  for (uint64_t index = 0; index < count; ++index) {
    result.set(index, element(tensor, index));
  }
  return result;
}

Difference find_difference(const tn_host_tensor& tested, const tn_host_tensor& baseline) {
  Difference difference{.type = baseline.type};
  if (tested.type.dtype != baseline.type.dtype ||
      shape_of(tested.type) != shape_of(baseline.type)) {
    difference.types_differ = true;
    difference.error = infinity;
    difference.worst = fmt::format("it is {}, and the baseline has {}", type_text(tested.type),
                                   type_text(baseline.type));
    return difference;
  }

  const bool is_exact = !is_float(baseline.type.dtype);
  const uint64_t count = element_count(baseline.type);
  double largest = 0;
  double widest_gap = 0;
  uint64_t worst = 0;  // the first mismatch, or else the widest gap
  for (uint64_t index = 0; index < count; ++index) {
    const double found = element(tested, index);
    const double expected = element(baseline, index);
    if (std::isfinite(expected)) {
      largest = std::max(largest, std::abs(expected));
    } else {
      ++difference.non_finite;
    }

    bool is_mismatch = is_exact && integer_bits(tested, index) != integer_bits(baseline, index);
    if (!std::isfinite(found) || !std::isfinite(expected)) {
      is_mismatch = found != expected && !(std::isnan(found) && std::isnan(expected));
    } else if (const double gap = std::abs(found - expected); gap > widest_gap) {
      widest_gap = gap;
      worst = difference.mismatches == 0 ? index : worst;
    }
    if (is_mismatch && ++difference.mismatches == 1) {
      worst = index;
    }
  }

  if (widest_gap > 0) {
    difference.error = largest > 0 ? widest_gap / largest : infinity;
  }
  if (widest_gap > 0 || difference.mismatches > 0) {
    difference.worst = fmt::format("at [{}] it is {}, and the baseline has {}",
                                   fmt::join(position_of(worst, baseline.type), ", "),
                                   element_text(tested, worst), element_text(baseline, worst));
  }
  return difference;
}

}  // namespace tenon::cli
