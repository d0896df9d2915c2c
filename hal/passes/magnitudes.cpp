#include "hal/passes/magnitudes.h"

#include <cmath>

#include "hal/base/dtype.h"

namespace tenon::hal {
namespace {

template <typename Read>
double greatest_finite(int64_t count, const Read& read) {
  double greatest = 0;
  for (int64_t index = 0; index < count; ++index) {
    if (const double magnitude = std::abs(read(index));
        magnitude > greatest && std::isfinite(magnitude)) {
      greatest = magnitude;
    }
  }
  return greatest;
}

}  // namespace

double rounded_to(tn_dtype dtype, double value) {
  return decode_element(dtype, encode_element(dtype, value).data());
}

double greatest_magnitude(Constant& constant) {
  const tn_dtype dtype = constant.type().dtype;
  const int64_t count = element_count(constant.type().shape).value();
  if (count == 0) {
    return 0;
  }
  const std::shared_ptr<const std::byte> bytes = constant.map();
  // Whole models pass through here, which decode_element would make slow.
  if (dtype == TN_F32) {
    const auto* elements = reinterpret_cast<const float*>(bytes.get());
    return greatest_finite(count, [&](int64_t index) { return elements[index]; });
  }
  return greatest_finite(count, [&](int64_t index) {
    return decode_element(dtype, bytes.get() + index * element_size(dtype));
  });
}

bool has_whole_numbers(Constant& constant) {
  const tn_dtype dtype = constant.type().dtype;
  const int64_t count = element_count(constant.type().shape).value();
  const std::shared_ptr<const std::byte> bytes = count == 0 ? nullptr : constant.map();
  for (int64_t index = 0; index < count; ++index) {
    const double element = decode_element(dtype, bytes.get() + index * element_size(dtype));
    if (element != std::trunc(element)) {
      return false;
    }
  }
  return true;
}

}  // namespace tenon::hal
