// Tensors on the host, written as literals: `f32({2, 2}, {1, 2, 3, 4})`.
#pragma once

#include <doctest/doctest.h>

#include <cstddef>
#include <limits>
#include <tenon/tenon.hpp>
#include <vector>

namespace tenon::known_values {

// It holds every double and every 64-bit integer exactly.
using Number = long double;
static_assert(std::numeric_limits<Number>::digits >= 64);

constexpr Number nan = std::numeric_limits<Number>::quiet_NaN();
constexpr Number infinity = std::numeric_limits<Number>::infinity();

struct Array {
  tn_tensor_type type{};  // a dtype of 0 leaves an optional input out
  std::vector<std::byte> storage;
  uint64_t offset = 0;  // in bytes
  Number tolerance = 0;

  // Another tensor in the same storage. `start` counts elements.
  [[nodiscard]] Array view(const Dims& shape, const Dims& strides, uint64_t start = 0) const;
  // The same bits as another dtype.
  [[nodiscard]] Array as(tn_dtype dtype) const;
  // Allows this absolute error, as the right side of ==.
  [[nodiscard]] Array within(Number error) const;
  // Every element of the storage.
  [[nodiscard]] std::vector<Number> numbers() const;
};

Array array(tn_dtype dtype, const Dims& shape, const std::vector<Number>& numbers);
Array f32(const Dims& shape, const std::vector<Number>& numbers);
Array i64(const Dims& shape, const std::vector<Number>& numbers);
Array filled(tn_dtype dtype, const Dims& shape, Number number);
// 0, 1, 2 and so on.
Array counting(tn_dtype dtype, int64_t length);
// Every bit set, which is NaN in each float dtype.
Array poisoned(const tn_tensor_type& type);

// The dtype, the shape and the whole storage agree. NaN equals NaN, and the zeros are equal.
bool operator==(const Array& actual, const Array& expected);

}  // namespace tenon::known_values

template <>
struct doctest::StringMaker<tenon::known_values::Array> {
  static String convert(const tenon::known_values::Array& array);
};
