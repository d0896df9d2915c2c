// The process's one logger. Without a function, messages go nowhere.
#pragma once

#include <fmt/core.h>
#include <tenon/tenon.h>

namespace tenon::hal {

void set_logger(int32_t level, tn_log_function function, void* user);
bool is_logged(int32_t level);
void write_log(int32_t level, const char* message);

template <typename... Args>
void log(int32_t level, fmt::format_string<Args...> format, Args&&... args) {
  if (is_logged(level)) {
    write_log(level, fmt::format(format, std::forward<Args>(args)...).c_str());
  }
}

}  // namespace tenon::hal
