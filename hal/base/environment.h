// The TENON_* variables.
#pragma once

#include <cstdlib>
#include <string>

namespace tenon::hal {

// Empty if it is not set, and in a set-user-id program, which must not obey its caller.
inline std::string environment(const char* variable) {
  const char* value = secure_getenv(variable);
  return value == nullptr ? "" : value;
}

}  // namespace tenon::hal
