// How a driver written in C++ reports failures: it throws, and `guarded` makes that a status.
#pragma once

#include <fmt/core.h>
#include <tenon/driver.h>

#include <atomic>
#include <new>
#include <stdexcept>
#include <string>
#include <system_error>

namespace tenon::driver {

// The module's own copy, which its tenon_driver_entry sets.
inline std::atomic<const tn_driver_host*> host{nullptr};

class Failure : public std::runtime_error {
 public:
  Failure(tn_status status, const std::string& message, int64_t vendor_code = 0)
      : std::runtime_error(message), status(status), vendor_code(vendor_code) {}

  tn_status status;
  int64_t vendor_code;
};

template <typename... Args>
[[noreturn]] void fail(tn_status status, fmt::format_string<Args...> format, Args&&... args) {
  throw Failure(status, fmt::format(format, std::forward<Args>(args)...));
}

// Declines a node in create_plan, saying why.
template <typename... Args>
[[noreturn]] void unsupported(fmt::format_string<Args...> format, Args&&... args) {
  fail(TN_ERROR_UNSUPPORTED, format, std::forward<Args>(args)...);
}

template <typename Body>
tn_status guarded(Body&& body) noexcept {
  try {
    body();
    return TN_OK;
  } catch (const Failure& failure) {
    return host.load()->fail(failure.status, failure.vendor_code, failure.what());
  } catch (const std::bad_alloc&) {
    return host.load()->fail(TN_ERROR_OUT_OF_MEMORY, 0, "the host is out of memory");
  } catch (const std::system_error& error) {
    // This is how a thread says that there is no room for its stack.
    const bool is_shortage = error.code() == std::errc::resource_unavailable_try_again;
    return host.load()->fail(is_shortage ? TN_ERROR_OUT_OF_MEMORY : TN_ERROR_DRIVER, 0,
                             error.what());
  } catch (const std::exception& exception) {
    return host.load()->fail(TN_ERROR_DRIVER, 0, exception.what());
  }
}

}  // namespace tenon::driver
