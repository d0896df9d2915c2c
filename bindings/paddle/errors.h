// Tenon's errors as Paddle's.
#pragma once

#include <paddle/phi/backends/device_ext.h>

#include <string_view>
#include <tenon/tenon.hpp>

namespace tenon::paddlepaddle {

// Throws what Paddle would, as a failure of `what`.
[[noreturn]] void raise(const Error& error, std::string_view what);

// Calls work() for a callback of Paddle's C interface. A failure is thrown: the callers are C++,
// and would make of a status only an exception that names no cause.
template <typename Work>
C_Status succeed(std::string_view what, const Work& work) {
  try {
    work();
    return C_SUCCESS;
  } catch (const Error& error) {
    raise(error, what);
  }
}

}  // namespace tenon::paddlepaddle
