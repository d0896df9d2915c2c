// Statuses as exceptions, and back.
#pragma once

#include <tenon/tenon.h>

#include <new>
#include <stdexcept>
#include <string>

namespace tenon {

class Error : public std::runtime_error {
 public:
  Error(tn_status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}

  [[nodiscard]] tn_status status() const noexcept { return status_; }

 private:
  tn_status status_;
};

// Throws if a C call failed.
inline void check(tn_status status) {
  if (status != TN_OK) {
    throw Error(status, tn_error_message());
  }
}

// Runs `function` on behalf of a C caller: what it throws becomes a status and a message.
template <typename Function>
tn_status to_status(const Function& function) noexcept {
  try {
    function();
    return TN_OK;
  } catch (const Error& error) {
    return tn_fail(error.status(), error.what());
  } catch (const std::bad_alloc&) {
    return tn_fail(TN_ERROR_OUT_OF_MEMORY, "the host is out of memory");
  } catch (const std::exception& error) {
    return tn_fail(TN_ERROR_INTERNAL, error.what());
  } catch (...) {
    return tn_fail(TN_ERROR_INTERNAL, "an exception of an unknown type was thrown");
  }
}

}  // namespace tenon
