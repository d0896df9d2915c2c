// A library with the two phases of one unary operator, which it passes on to the double. Linking to
// the double would not do: the loader would then find every operator through this library.
#include <tenon/types.h>

#include <cstdint>

#include "drivers/common/shared_library.h"

namespace {

template <typename... Arguments>
int pass_on(const char* function, Arguments... arguments) {
  const tenon::driver::SharedLibrary library("TENON_ASCENDCL_LIBRARY", {}, "the double");
  return reinterpret_cast<int (*)(Arguments...)>(library.find(function))(arguments...);
}

}  // namespace

extern "C" TN_EXPORT int FIRST_PHASE(void* x, void* out, uint64_t* size, void** executor) {
  return pass_on(__func__, x, out, size, executor);
}

extern "C" TN_EXPORT int SECOND_PHASE(void* room, uint64_t size, void* executor, void* stream) {
  return pass_on(__func__, room, size, executor, stream);
}
