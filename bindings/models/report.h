// Failures and log lines, with formatted messages.
#pragma once

#include <fmt/core.h>
#include <tenon/tenon.h>

#include <tenon/cpp/error.hpp>
#include <utility>

namespace tenon::models {

template <typename... Arguments>
[[noreturn]] void fail(tn_status status, fmt::format_string<Arguments...> format,
                       Arguments&&... arguments) {
  throw Error(status, fmt::format(format, std::forward<Arguments>(arguments)...));
}

template <typename... Arguments>
void report(int32_t level, fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  tn_log(level, fmt::format(format, std::forward<Arguments>(arguments)...).c_str());
}

}  // namespace tenon::models
