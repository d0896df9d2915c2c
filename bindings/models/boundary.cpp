#include "bindings/models/boundary.h"

#include <pthread.h>

#include <memory>
#include <new>
#include <utility>

namespace tenon::models {

// A thread_local object would be gone by the time a static destructor asks.
const Value& keep_answer(Value value) {
  static pthread_key_t key;
  static const bool has_key =
      pthread_key_create(&key, [](void* answer) { delete static_cast<Value*>(answer); }) == 0;
  if (!has_key) {
    throw std::bad_alloc();
  }
  if (auto* answer = static_cast<Value*>(pthread_getspecific(key))) {
    *answer = std::move(value);
    return *answer;
  }
  auto answer = std::make_unique<Value>(std::move(value));
  if (pthread_setspecific(key, answer.get()) != 0) {
    throw std::bad_alloc();
  }
  return *answer.release();
}

}  // namespace tenon::models
