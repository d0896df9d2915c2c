#include "hal/entry/boundary.h"

#include <array>

namespace tenon::hal {
namespace {

constexpr std::array kind_names{"a runtime", "a device",    "memory",
                                "a stream",  "an event",    "a constant",
                                "a graph",   "an operator", "a communicator"};

size_t kind_index(ObjectKind kind) {
  return static_cast<uint32_t>(kind) - static_cast<uint32_t>(ObjectKind::runtime);
}

}  // namespace

Object& require_object(void* handle, std::string_view role, std::optional<ObjectKind> kind) {
  Object* object = as_object(handle);
  if (object == nullptr) {
    fail(TN_ERROR_INVALID_HANDLE, "{} is {}", role,
         handle == nullptr ? "null" : "no handle of tenon.h");
  }
  if (kind && object->kind() != *kind) {
    fail(TN_ERROR_INVALID_HANDLE, "{} is {}, not {}", role, kind_names[kind_index(object->kind())],
         kind_names[kind_index(*kind)]);
  }
  if (object->is_orphaned()) {
    fail(TN_ERROR_FORKED,
         "{} was made before this process was forked, and its driver or its thread did not survive "
         "that; fork earlier, or start the child with exec",
         role);
  }
  return *object;
}

}  // namespace tenon::hal
