#include "drivers/common/shared_library.h"

#include <dlfcn.h>

#include <cstdlib>
#include <span>

#include "drivers/common/errors.h"

namespace tenon::driver {

SharedLibrary::SharedLibrary(const char* variable, std::initializer_list<const char*> names,
                             const char* package) {
  const char* chosen = secure_getenv(variable);
  const bool overridden = chosen != nullptr && *chosen != '\0';
  using Names = std::span<const char* const>;
  std::string reasons;
  for (const char* name : overridden ? Names(&chosen, 1) : Names(names)) {
    // Lazily, as vendors load their own: one may refer to functions that it never calls.
    handle_ = dlopen(name, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
    if (handle_ != nullptr) {
      name_ = name;
      return;
    }
    reasons += fmt::format("{}; ", dlerror());
  }
  if (overridden) {
    fail(TN_ERROR_NOT_FOUND, "{}{} names it", reasons, variable);
  }
  fail(TN_ERROR_NOT_FOUND, "{}install {}, or give the path in {}", reasons, package, variable);
}

void* SharedLibrary::find(const char* name) const {
  void* symbol = try_find(name);
  if (symbol == nullptr) {
    fail(TN_ERROR_UNSUPPORTED, "{} does not export {}: it is too old, or another library", name_,
         name);
  }
  return symbol;
}

void* SharedLibrary::try_find(const char* name) const {
  return dlsym(handle_, name);
}

}  // namespace tenon::driver
