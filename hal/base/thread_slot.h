// A value for each thread that, unlike a thread_local object, still works in static destructors.
#pragma once

#include <pthread.h>

namespace tenon::hal {

template <typename Value, typename Tag = Value>
Value& thread_slot() {
  static const pthread_key_t key = [] {
    pthread_key_t created{};
    pthread_key_create(&created, [](void* value) { delete static_cast<Value*>(value); });
    return created;
  }();
  auto* value = static_cast<Value*>(pthread_getspecific(key));
  if (value == nullptr) {
    value = new Value();
    pthread_setspecific(key, value);
  }
  return *value;
}

}  // namespace tenon::hal
