#include "bindings/models/options.h"

#include <fmt/format.h>

#include <algorithm>

#include "bindings/models/report.h"

namespace tenon::models {

Options::Options(const tn_named_value* options, uint32_t count,
                 std::initializer_list<std::string_view> known) {
  if (options == nullptr && count != 0) {
    fail(TN_ERROR_INVALID_ARGUMENT, "options is null, but its count is {}", count);
  }
  options_ = {options, count};
  for (const tn_named_value& option : options_) {
    if (option.name == nullptr) {
      fail(TN_ERROR_INVALID_ARGUMENT, "an option has no name");
    }
    if (std::ranges::find(known, std::string_view(option.name)) == known.end()) {
      fail(TN_ERROR_INVALID_ARGUMENT, "unknown option '{}'; the options are {}", option.name,
           fmt::join(known, ", "));
    }
    if (find(option.name) != &option.value) {
      fail(TN_ERROR_INVALID_ARGUMENT, "option '{}' is given twice", option.name);
    }
  }
}

const tn_value* Options::find(std::string_view name) const {
  for (const tn_named_value& option : options_) {
    if (option.name == name) {
      return &option.value;
    }
  }
  return nullptr;
}

std::optional<int64_t> Options::integer(std::string_view name) const {
  const tn_value* value = find(name);
  if (value == nullptr) {
    return std::nullopt;
  }
  if (value->kind != TN_VALUE_INTEGER) {
    fail(TN_ERROR_INVALID_ARGUMENT, "option '{}' must be an integer", name);
  }
  return value->as.integer;
}

std::optional<double> Options::real(std::string_view name) const {
  const tn_value* value = find(name);
  if (value == nullptr) {
    return std::nullopt;
  }
  if (value->kind == TN_VALUE_INTEGER) {
    return static_cast<double>(value->as.integer);
  }
  if (value->kind != TN_VALUE_REAL) {
    fail(TN_ERROR_INVALID_ARGUMENT, "option '{}' must be a number", name);
  }
  return value->as.real;
}

std::optional<std::string> Options::text(std::string_view name) const {
  const tn_value* value = find(name);
  if (value == nullptr) {
    return std::nullopt;
  }
  if (value->kind != TN_VALUE_TEXT || value->as.text == nullptr) {
    fail(TN_ERROR_INVALID_ARGUMENT, "option '{}' must be text", name);
  }
  return value->as.text;
}

}  // namespace tenon::models
