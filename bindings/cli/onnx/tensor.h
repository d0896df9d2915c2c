// Tensors on the host: their elements as numbers, and how far two are apart.
#pragma once

#include <tenon/onnx.h>

#include <cstddef>
#include <cstdint>
#include <string>
#include <tenon/cpp/tensor_type.hpp>
#include <vector>

namespace tenon::cli {

// A tn_host_tensor that owns its name and its elements.
struct HostTensor {
  std::string name;
  tn_tensor_type type{};
  std::vector<std::byte> bytes;

  [[nodiscard]] tn_host_tensor view() const { return {name.c_str(), bytes.data(), type}; }

  // `value` is rounded to a float dtype, and must be one of an integer dtype's.
  void set(uint64_t index, double value);
};

bool is_float(tn_dtype dtype);

// As "f32 [2, 3]".
std::string type_text(const tn_tensor_type& type);

// Like dense(), for sizes that a user or a file gives: throws unless their product can be counted.
tn_tensor_type checked_type(tn_dtype dtype, const Dims& shape);

double element(const tn_host_tensor& tensor, uint64_t index);

HostTensor converted(const tn_host_tensor& tensor, tn_dtype float_dtype);

struct Difference {
  tn_tensor_type type{};  // the baseline's
  // The largest difference between finite elements, over the baseline's largest finite magnitude.
  double error = 0;
  // The elements that must be equal and are not: integers, booleans, NaN and infinities.
  uint64_t mismatches = 0;
  uint64_t non_finite = 0;  // of the baseline's elements
  bool types_differ = false;
  std::string worst;  // where the two differ most, in words

  [[nodiscard]] bool is_within(double tolerance) const {
    return !types_differ && mismatches == 0 && error <= tolerance;
  }
};

Difference find_difference(const tn_host_tensor& tested, const tn_host_tensor& baseline);

}  // namespace tenon::cli
