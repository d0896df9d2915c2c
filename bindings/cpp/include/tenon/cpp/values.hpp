// Options, attributes and properties.
#pragma once

#include <tenon/tenon.h>

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <string_view>
#include <tenon/cpp/error.hpp>
#include <utility>
#include <vector>

namespace tenon {

// A tn_value that owns its text or integers. Reading it as another kind throws.
class Value {
 public:
  // Implicit, so that literals convert.
  template <std::integral Integer>
  Value(Integer integer) : kind_(TN_VALUE_INTEGER), integer_(static_cast<int64_t>(integer)) {}
  Value(double real) : kind_(TN_VALUE_REAL), real_(real) {}
  Value(std::string text) : kind_(TN_VALUE_TEXT), text_(std::move(text)) {}
  Value(std::string_view text) : Value(std::string(text)) {}
  Value(const char* text) : Value(std::string(text)) {}
  Value(std::vector<int64_t> integers) : kind_(TN_VALUE_INTEGERS), integers_(std::move(integers)) {}
  Value(std::initializer_list<int64_t> integers) : Value(std::vector<int64_t>(integers)) {}

  static Value from_c(const tn_value& value) {
    switch (value.kind) {
      case TN_VALUE_INTEGER:
        return value.as.integer;
      case TN_VALUE_REAL:
        return value.as.real;
      case TN_VALUE_TEXT:
        if (value.as.text != nullptr) {
          return value.as.text;
        }
        break;
      case TN_VALUE_INTEGERS:
        if (value.as.integers != nullptr || value.count == 0) {
          return std::vector<int64_t>(value.as.integers, value.as.integers + value.count);
        }
        break;
      default:
        break;
    }
    throw Error(TN_ERROR_INVALID_ARGUMENT, "the value is null or of an unknown kind");
  }

  // The result points into this object.
  [[nodiscard]] tn_value to_c() const {
    tn_value value{.kind = kind_, .count = static_cast<uint32_t>(integers_.size()), .as = {}};
    if (kind_ == TN_VALUE_INTEGER) {
      value.as.integer = integer_;
    } else if (kind_ == TN_VALUE_REAL) {
      value.as.real = real_;
    } else if (kind_ == TN_VALUE_TEXT) {
      value.as.text = text_.c_str();
    } else {
      value.as.integers = integers_.data();
    }
    return value;
  }

  [[nodiscard]] uint32_t kind() const { return kind_; }

  [[nodiscard]] int64_t integer() const {
    expect(TN_VALUE_INTEGER, "an integer");
    return integer_;
  }

  // An integer converts.
  [[nodiscard]] double real() const {
    if (kind_ == TN_VALUE_INTEGER) {
      return static_cast<double>(integer_);
    }
    expect(TN_VALUE_REAL, "a number");
    return real_;
  }

  [[nodiscard]] std::string text() const {
    expect(TN_VALUE_TEXT, "text");
    return text_;
  }

  [[nodiscard]] std::vector<int64_t> integers() const {
    expect(TN_VALUE_INTEGERS, "a list of integers");
    return integers_;
  }

 private:
  void expect(uint32_t kind, const char* description) const {
    if (kind_ != kind) {
      throw Error(TN_ERROR_INVALID_ARGUMENT, std::string("the value is not ") + description);
    }
  }

  uint32_t kind_;
  int64_t integer_ = 0;
  double real_ = 0;
  std::string text_;
  std::vector<int64_t> integers_;
};

struct NamedValue {
  std::string name;
  Value value;
};

// Written as `{{"axis", 1}, {"shape", {2, 3}}, {"causal", "none"}}`.
using NamedValues = std::vector<NamedValue>;

// The array that the C ABI takes. It points into `values`.
inline std::vector<tn_named_value> to_c(std::span<const NamedValue> values) {
  std::vector<tn_named_value> converted;
  converted.reserve(values.size());
  for (const NamedValue& named : values) {
    converted.push_back({named.name.c_str(), named.value.to_c()});
  }
  return converted;
}

// The length of an array, as the C ABI counts it.
template <typename Array>
uint32_t count_of(const Array& array) {
  if (array.size() > UINT32_MAX) {
    throw Error(TN_ERROR_INVALID_ARGUMENT, "an array has more items than the C ABI can count");
  }
  return static_cast<uint32_t>(array.size());
}

}  // namespace tenon
