// What every C entry point does: check handles and pointers, and turn an exception into a status.
#pragma once

#include <tenon/tenon.h>

#include <span>

#include "hal/base/growable.h"
#include "hal/device/device.h"

namespace tenon::hal {

// Null unless `handle` points to a live object. It may point to anything.
__attribute__((no_sanitize("vptr"))) inline Object* as_object(void* handle) noexcept {
  auto* object = static_cast<Object*>(handle);
  const bool is_aligned = reinterpret_cast<uintptr_t>(handle) % alignof(Object) == 0;
  return object != nullptr && is_aligned && object->kind_ >= ObjectKind::runtime &&
                 object->kind_ <= ObjectKind::comm
             ? object
             : nullptr;
}

// Throws unless it does, and the object is of `kind` if that is given, and can be used here.
Object& require_object(void* handle, std::string_view role, std::optional<ObjectKind> kind);

template <typename T>
T& unwrap(void* handle, std::string_view role) {
  // Through T, the usual case needs no call.
  Object* found = as_object(handle);
  const bool is_usable =
      found != nullptr && found->kind() == T::object_kind && !static_cast<T*>(found)->is_orphaned();
  T& object = static_cast<T&>(is_usable ? *found : require_object(handle, role, T::object_kind));
  if constexpr (std::is_base_of_v<DeviceObject, T>) {
    object.device().ensure_usable();
  } else if constexpr (std::is_same_v<T, Device>) {
    object.ensure_usable();
  }
  return object;
}

template <typename T>
T* unwrap_optional(void* handle, std::string_view role) {
  return handle == nullptr ? nullptr : &unwrap<T>(handle, role);
}

template <typename Handle>
Handle* to_handle(Object* object) {
  return reinterpret_cast<Handle*>(object);
}

template <typename T>
T& require(T* pointer, std::string_view role) {
  if (pointer == nullptr) {
    invalid("{} is null", role);
  }
  return *pointer;
}

template <typename T>
std::span<T> require_array(T* items, uint64_t count, std::string_view role) {
  if (items == nullptr && count != 0) {
    invalid("{} is null, and its count is {}", role, count);
  }
  return {items, count};
}

inline std::string_view require_text(const char* text, std::string_view role) {
  return &require(text, role);
}

// So that a later version can give the field a meaning.
inline void require_zero(uint32_t reserved) {
  if (reserved != 0) {
    invalid("the field reserved is {}, and must be 0", reserved);
  }
}

inline std::string optional_text(const char* text) {
  return text == nullptr ? "" : text;
}

inline Options read_options(const tn_named_value* options, uint32_t count) {
  return Options(require_array(options, count, "options"));
}

// For a function that makes a handle: `make` returns a Ref.
template <typename Handle, typename Make>
tn_status create(Handle** out_handle, Make&& make) noexcept {
  return guarded([&] {
    Handle*& result = require(out_handle, "the pointer for the result");
    result = nullptr;
    result = to_handle<Handle>(make().detach());
  });
}

}  // namespace tenon::hal
