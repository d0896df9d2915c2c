#include "tests/unit/known_values/array.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "drivers/reference/element.h"

namespace tenon::known_values {

Array Array::view(const Dims& shape, const Dims& strides, uint64_t start) const {
  return {strided(type.dtype, shape, strides), storage, start * dtype_size(type.dtype)};
}

Array Array::as(tn_dtype dtype) const {
  Array other = *this;
  other.type.dtype = dtype;
  return other;
}

Array Array::within(Number error) const {
  return {type, storage, offset, error};
}

std::vector<Number> Array::numbers() const {
  std::vector<Number> numbers;
  for (size_t at = 0; at < storage.size(); at += dtype_size(type.dtype)) {
    if (reference::is_float(type.dtype)) {
      numbers.push_back(reference::load_real(type.dtype, &storage[at]));
    } else {
      numbers.push_back(static_cast<int64_t>(reference::load_integer(type.dtype, &storage[at])));
    }
  }
  return numbers;
}

Array array(tn_dtype dtype, const Dims& shape, const std::vector<Number>& numbers) {
  Array result = poisoned(dense(dtype, shape));
  REQUIRE(numbers.size() == element_count(result.type));
  for (size_t i = 0; i < numbers.size(); ++i) {
    std::byte* address = &result.storage[i * dtype_size(dtype)];
    if (reference::is_float(dtype)) {
      reference::store_element(dtype, address, static_cast<double>(numbers[i]));
    } else {
      reference::store_element(dtype, address, static_cast<int64_t>(numbers[i]));
    }
  }
  return result;
}

Array f32(const Dims& shape, const std::vector<Number>& numbers) {
  return array(TN_F32, shape, numbers);
}

Array i64(const Dims& shape, const std::vector<Number>& numbers) {
  return array(TN_I64, shape, numbers);
}

Array filled(tn_dtype dtype, const Dims& shape, Number number) {
  return array(dtype, shape, std::vector(element_count(dense(dtype, shape)), number));
}

Array counting(tn_dtype dtype, int64_t length) {
  std::vector<Number> numbers(length);
  std::iota(numbers.begin(), numbers.end(), 0);
  return array(dtype, {length}, numbers);
}

Array poisoned(const tn_tensor_type& type) {
  return {type, std::vector(dense_size(type), std::byte{0xFF})};
}

bool operator==(const Array& actual, const Array& expected) {
  const auto agree = [&](Number a, Number b) {
    return a == b || (std::isnan(a) && std::isnan(b)) || std::abs(a - b) <= expected.tolerance;
  };
  return actual.type.dtype == expected.type.dtype &&
         shape_of(actual.type) == shape_of(expected.type) &&
         std::ranges::equal(actual.numbers(), expected.numbers(), agree);
}

}  // namespace tenon::known_values

doctest::String doctest::StringMaker<tenon::known_values::Array>::convert(
    const tenon::known_values::Array& array) {
  constexpr size_t most_shown = 24;
  const auto numbers = array.numbers();
  const std::span shown(numbers.data(), std::min(numbers.size(), most_shown));
  return fmt::format("{}[{}] {{{:.17g}{}}}", tenon::dtype_name(array.type.dtype),
                     fmt::join(tenon::shape_of(array.type), ", "), fmt::join(shown, ", "),
                     shown.size() < numbers.size() ? ", ..." : "")
      .c_str();
}
