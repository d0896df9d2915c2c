// A value for each thread that, unlike a thread_local object, still works in static destructors.
#pragma once

#include <pthread.h>

#include <memory>
#include <new>

namespace tenon::cpu {

// Null if the system has no room for it.
template <typename Value>
Value* thread_slot() noexcept {
  static pthread_key_t key;
  static const bool has_key =
      pthread_key_create(&key, [](void* value) { delete static_cast<Value*>(value); }) == 0;
  if (!has_key) {
    return nullptr;
  }
  if (void* value = pthread_getspecific(key)) {
    return static_cast<Value*>(value);
  }
  std::unique_ptr<Value> created(new (std::nothrow) Value);
  return pthread_setspecific(key, created.get()) == 0 ? created.release() : nullptr;
}

}  // namespace tenon::cpu
