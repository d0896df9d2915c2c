// Inside libtenon a failure is an exception. The C entry points turn it into a status.
#pragma once

#include <fmt/core.h>
#include <tenon/types.h>

#include <stdexcept>
#include <string>
#include <string_view>

namespace tenon::hal {

inline constexpr const char* host_shortage_message = "the host is out of memory";

class Error : public std::runtime_error {
 public:
  Error(tn_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}

  tn_status status() const { return status_; }

  // Whether it was the host's heap that ran out, and not a device or a vendor's library.
  bool is_host_shortage() const;

  // The same failure, saying where it happened if there is memory for that.
  Error within(std::string_view context) const noexcept;

 private:
  tn_status status_;
};

template <typename... Args>
[[noreturn]] void fail(tn_status status, fmt::format_string<Args...> format, Args&&... args) {
  throw Error(status, fmt::format(format, std::forward<Args>(args)...));
}

template <typename... Args>
[[noreturn]] void invalid(fmt::format_string<Args...> format, Args&&... args) {
  fail(TN_ERROR_INVALID_ARGUMENT, format, std::forward<Args>(args)...);
}

template <typename... Args>
[[noreturn]] void unsupported(fmt::format_string<Args...> format, Args&&... args) {
  fail(TN_ERROR_UNSUPPORTED, format, std::forward<Args>(args)...);
}

const char* status_name(tn_status status);

// With no memory for the message, it gives a failure that says so instead.
Error make_error(tn_status status, const char* message) noexcept;

// Describes the exception being handled. One that is not Tenon's own gets `foreign_status`.
Error current_error(tn_status foreign_status = TN_ERROR_INTERNAL) noexcept;

// The calling thread's last message, which is what tn_error_message returns.
const char* last_message() noexcept;
void set_last_message(std::string_view message) noexcept;

// For an exception that escaped from a driver or a callback, and is being handled.
Error escaped_error() noexcept;

// While one lives, the thread's messages go to it, and the caller's last message stays as it was.
class MessageScope {
 public:
  MessageScope() noexcept;
  MessageScope(const MessageScope&) = delete;
  MessageScope& operator=(const MessageScope&) = delete;
  ~MessageScope();

  std::string message;
  bool is_message_lost = false;  // for want of memory

 private:
  MessageScope* outer_;
};

// Keeps the exception being handled as the thread's message, and gives its status.
tn_status report_exception() noexcept;

// For a function that C calls.
template <typename Body>
tn_status guarded(Body&& body) noexcept {
  try {
    body();
    return TN_OK;
  } catch (...) {
    return report_exception();
  }
}

// Calls a driver or a user's callback, which reports through a status and the thread's message.
// It throws nothing but Error.
template <typename Call>
void call_foreign(Call&& call) {
  MessageScope scope;
  tn_status status = TN_OK;
  try {
    status = call();
  } catch (...) {
    throw escaped_error();
  }
  if (status == TN_ERROR_OUT_OF_MEMORY && scope.is_message_lost) {
    throw make_error(status, host_shortage_message);
  }
  if (status != TN_OK) {
    throw make_error(status, scope.message.empty() ? status_name(status) : scope.message.c_str());
  }
}

}  // namespace tenon::hal
