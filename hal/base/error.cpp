#include "hal/base/error.h"

#include <array>
#include <new>
#include <system_error>
#include <utility>

#include "hal/base/thread_slot.h"

namespace tenon::hal {
namespace {

struct MessageTag {};

thread_local const char* message_text = "";
thread_local MessageScope* innermost_scope = nullptr;

// Made at load, and never destroyed. A copy shares its message, so it needs no memory.
const Error* const out_of_memory = new Error(TN_ERROR_OUT_OF_MEMORY, host_shortage_message);

}  // namespace

bool Error::is_host_shortage() const {
  return status_ == TN_ERROR_OUT_OF_MEMORY &&
         std::string_view(what()).ends_with(host_shortage_message);
}

Error Error::within(std::string_view context) const noexcept {
  try {
    return {status_, fmt::format("{}: {}", context, what())};
  } catch (const std::bad_alloc&) {
    return *this;
  }
}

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

Error make_error(tn_status status, const char* message) noexcept {
  try {
    return {status, message};
  } catch (const std::bad_alloc&) {
    return *out_of_memory;
  }
}

Error current_error(tn_status foreign_status) noexcept {
  try {
    throw;
  } catch (const Error& error) {
    return error;
  } catch (const std::bad_alloc&) {
    return *out_of_memory;
  } catch (const std::system_error& error) {
    // This is how a thread says that there is no room for its stack.
    const bool is_shortage = error.code() == std::errc::resource_unavailable_try_again;
    return make_error(is_shortage ? TN_ERROR_OUT_OF_MEMORY : foreign_status, error.what());
  } catch (const std::exception& exception) {
    return make_error(foreign_status, exception.what());
  } catch (...) {
    return make_error(foreign_status, "an exception of unknown type");
  }
}

Error escaped_error() noexcept {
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
    if (innermost_scope != nullptr) {
      innermost_scope->is_message_lost = true;
    } else {
      message_text = host_shortage_message;
    }
  }
}

tn_status report_exception() noexcept {
  const Error error = current_error();
  set_last_message(error.what());
  return error.status();
}

MessageScope::MessageScope() noexcept : outer_(std::exchange(innermost_scope, this)) {}

MessageScope::~MessageScope() {
  innermost_scope = outer_;
}

}  // namespace tenon::hal
