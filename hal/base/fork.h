// Tells a forked child from the process that made an object.
#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>

namespace tenon::hal {

// 1 in the first process, and one more in each generation of children.
inline uint32_t process_generation() {
  static std::atomic<uint32_t> generation{1};
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { ++generation; });
  return generation.load(std::memory_order_relaxed);
}

}  // namespace tenon::hal
