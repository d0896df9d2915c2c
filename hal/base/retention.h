// For what a device or a network may still be using, when nothing can tell whether it has stopped.
#pragma once

#include <memory>
#include <mutex>
#include <vector>

namespace tenon::hal {

inline void keep_for_ever(std::shared_ptr<const void> resource) {
  static std::mutex mutex;
  static auto* const kept = new std::vector<std::shared_ptr<const void>>();
  const std::lock_guard lock(mutex);
  kept->push_back(std::move(resource));
}

}  // namespace tenon::hal
