// Finds the memory behind a raw address, for frameworks that hold nothing else.
#pragma once

#include <map>
#include <mutex>

#include "hal/base/object.h"

namespace tenon::hal {

// It does not retain: each owner erases its range as it is destroyed. Ranges overlap only when
// imports do, or one imports another's bytes.
class AddressMap {
 public:
  struct Found {
    Ref<Object> owner;
    uint64_t offset;
  };

  void insert(uint64_t start, uint64_t size, Object& owner) {
    const std::lock_guard lock(mutex_);
    ranges_.emplace(start, Range{size, &owner});
    largest_ = std::max(largest_, size);
  }

  void erase(uint64_t start, const Object& owner) {
    const std::lock_guard lock(mutex_);
    for (auto [entry, end] = ranges_.equal_range(start); entry != end; ++entry) {
      if (entry->second.owner == &owner) {
        ranges_.erase(entry);
        return;
      }
    }
  }

  std::optional<Found> find(uint64_t address) const {
    const std::lock_guard lock(mutex_);
    for (auto entry = ranges_.upper_bound(address); entry != ranges_.begin();) {
      const auto& [start, range] = *--entry;
      if (address - start >= largest_) {
        break;
      }
      if (address - start < range.size && range.owner->try_retain()) {
        return Found{Ref<Object>::adopt(range.owner), address - start};
      }
    }
    return std::nullopt;
  }

 private:
  struct Range {
    uint64_t size;
    Object* owner;
  };

  mutable std::mutex mutex_;
  std::multimap<uint64_t, Range> ranges_;
  uint64_t largest_ = 0;
};

}  // namespace tenon::hal
