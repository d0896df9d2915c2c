// Calls of a vendor's functions, whose result codes become Failures.
//
// A driver gives each library's codes an enum, and defines `check(Code, std::string_view function)`
// in that enum's namespace. It returns on success, and otherwise ends in `fail_call`.
#pragma once

#include <string_view>

#include "drivers/common/errors.h"

namespace tenon::driver {

// `cause` is the vendor's own text.
template <typename Code>
[[noreturn]] void fail_call(tn_status status, std::string_view function, std::string_view cause,
                            Code code) {
  throw Failure(status, fmt::format("{} failed with {}", function, cause),
                static_cast<int64_t>(code));
}

template <typename Symbol, typename... Arguments>
void call(const Symbol& function, Arguments... arguments) {
  check(function(arguments...), function.name);
}

// Calls a function whose first parameter receives its result.
template <typename Value, typename Symbol, typename... Arguments>
Value get(const Symbol& function, Arguments... arguments) {
  Value value{};
  driver::call(function, &value, arguments...);
  return value;
}

// For clean-up, which cannot fail: an error goes to the log.
template <typename Body>
void attempt(const Body& body) noexcept {
  try {
    body();
  } catch (const std::exception& exception) {
    host.load()->log(TN_LOG_INFO, exception.what());
  }
}

}  // namespace tenon::driver
