#include "hal/base/error.h"

#include <array>
#include <new>
#include <utility>

#include "hal/base/thread_slot.h"

namespace tenon::hal {
namespace {

struct MessageTag {};

thread_local const char* message_text = "";
thread_local MessageScope* innermost_scope = nullptr;

}  // namespace

const char* status_name(tn_status status) {
  static constexpr std::array names{
      "ok",
      "invalid argument",
      "invalid handle",
      "not found",
      "unsupported",
      "out of memory",
      "out of range",
      "timeout",
      "invalid data",
      "driver failure",
      "device lost",
      "forked",
      "internal error",
      "communicator lost",
  };
  const auto index = static_cast<size_t>(status);
  return index < names.size() ? names[index] : "unknown status";
}

Error current_error(tn_status foreign_status) {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return {TN_ERROR_OUT_OF_MEMORY, "the host is out of memory"};
  } catch (const std::exception& exception) {
    return {foreign_status, exception.what()};
  } catch (...) {
    return {foreign_status, "an exception of unknown type"};
  }
}

Error escaped_error() {
  return current_error(TN_ERROR_DRIVER).within("an exception escaped");
}

const char* last_message() noexcept {
  return innermost_scope == nullptr ? message_text : innermost_scope->message.c_str();
}

void set_last_message(std::string_view message) noexcept {
  try {
    std::string copy(message);  // it may be a view of the one that it replaces
    if (innermost_scope != nullptr) {
      innermost_scope->message = std::move(copy);
    } else {
      message_text = (thread_slot<std::string, MessageTag>() = std::move(copy)).c_str();
    }
  } catch (const std::bad_alloc&) {
    message_text = "the host is out of memory";
  }
}

MessageScope::MessageScope() noexcept : outer_(std::exchange(innermost_scope, this)) {}

MessageScope::~MessageScope() {
  innermost_scope = outer_;
}

}  // namespace tenon::hal
