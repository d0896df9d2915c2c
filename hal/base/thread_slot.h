// A value for each thread that, unlike a thread_local object, still works in static destructors.
#pragma once

#include <pthread.h>

#include <memory>
#include <new>

namespace tenon::hal {

// Throws std::bad_alloc if the process has no key left, or no memory for the value.
template <typename Value, typename Tag = Value>
Value& thread_slot() {
  static const pthread_key_t key = [] {
    pthread_key_t created{};
    if (pthread_key_create(&created, [](void* value) { delete static_cast<Value*>(value); }) != 0) {
      throw std::bad_alloc();
    }
    return created;
  }();
  if (void* existing = pthread_getspecific(key)) {
    return *static_cast<Value*>(existing);
  }
  auto value = std::make_unique<Value>();
  if (pthread_setspecific(key, value.get()) != 0) {
    throw std::bad_alloc();
  }
  return *value.release();
}

}  // namespace tenon::hal
