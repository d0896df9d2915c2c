// Lays temporaries out in one block, reusing the space of those that are dead.
#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "hal/base/arithmetic.h"

namespace tenon::hal {

// Best fit, with free neighbours merged. Sizes are positive.
class MemoryPlan {
 public:
  int64_t allocate(int64_t size) {
    if (const auto fit = by_size_.lower_bound({size, 0}); fit != by_size_.end()) {
      const auto [available, offset] = *fit;
      remove(offset, available);
      if (available > size) {
        insert(offset + size, available - size);
      }
      return offset;
    }
    // A free range at the end need only grow.
    int64_t offset = total_;
    if (!by_offset_.empty()) {
      if (const auto [start, length] = *by_offset_.rbegin(); start + length == total_) {
        remove(start, length);
        offset = start;
      }
    }
    total_ = checked_add(offset, size);
    return offset;
  }

  void free(int64_t offset, int64_t size) {
    if (const auto next = by_offset_.find(offset + size); next != by_offset_.end()) {
      const auto [start, length] = *next;
      remove(start, length);
      size += length;
    }
    if (const auto next = by_offset_.lower_bound(offset); next != by_offset_.begin()) {
      if (const auto [start, length] = *std::prev(next); start + length == offset) {
        remove(start, length);
        offset = start;
        size += length;
      }
    }
    insert(offset, size);
  }

  int64_t total() const { return total_; }

 private:
  void insert(int64_t offset, int64_t size) {
    by_offset_.emplace(offset, size);
    by_size_.emplace(size, offset);
  }

  void remove(int64_t offset, int64_t size) {
    by_offset_.erase(offset);
    by_size_.erase({size, offset});
  }

  std::map<int64_t, int64_t> by_offset_;  // the free ranges
  std::set<std::pair<int64_t, int64_t>> by_size_;
  int64_t total_ = 0;
};

}  // namespace tenon::hal
