// The values that a driver is given as options, and those that it gives as properties.
#pragma once

#include <tenon/driver.h>

#include <span>

#include "drivers/common/errors.h"

namespace tenon::driver {

inline int64_t integer_option(const tn_named_value& option, int64_t least, int64_t most) {
  const tn_value& value = option.value;
  if (value.kind != TN_VALUE_INTEGER || value.as.integer < least || value.as.integer > most) {
    fail(TN_ERROR_INVALID_ARGUMENT, "the option {} must be an integer from {} to {}", option.name,
         least, most);
  }
  return value.as.integer;
}

inline tn_value integer_value(int64_t integer) {
  return {TN_VALUE_INTEGER, 0, {.integer = integer}};
}

// The integers must live as long as the device.
inline tn_value integers_value(std::span<const int64_t> integers) {
  return {TN_VALUE_INTEGERS, static_cast<uint32_t>(integers.size()), {.integers = integers.data()}};
}

// The text must live as long as the device.
inline tn_value text_value(const char* text) {
  return {TN_VALUE_TEXT, 0, {.text = text}};
}

}  // namespace tenon::driver
