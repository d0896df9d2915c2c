#include "hal/base/error.h"

#include <array>
#include <new>

#include "hal/base/thread_slot.h"

namespace tenon::hal {
namespace {

struct MessageTag {};

thread_local const char* message_text = "";
thread_local uint64_t messages_set = 0;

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

const char* last_message() noexcept {
  return message_text;
}

void set_last_message(std::string_view message) noexcept {
  ++messages_set;
  try {
    std::string& storage = thread_slot<std::string, MessageTag>();
    storage = std::string(message);  // `message` may be a view of `storage`
    message_text = storage.c_str();
  } catch (const std::bad_alloc&) {
    message_text = "the host is out of memory";
  }
}

uint64_t message_count() noexcept {
  return messages_set;
}

void throw_reported(tn_status status, uint64_t earlier_message_count) {
  const bool explained = messages_set != earlier_message_count;
  throw Error(status, explained ? message_text : status_name(status));
}

}  // namespace tenon::hal
