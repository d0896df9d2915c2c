// A device's books: what it has made, and which rules of driver.h its caller has broken.
#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "drivers/common/errors.h"

namespace tenon::sim {

// Those up to `events` count what is live, and the rest are totals.
enum class Count : uint8_t {
  devices,
  buffers,
  pinned,
  plans,
  kernels,
  constants,
  streams,
  events,
  launches,
  packs,
  subgraphs,
  uploads,
  breaches,
};

class Ledger {
 public:
  // Adds to the device's count and to the process's. Gives the device's.
  int64_t add(Count count, int64_t change);
  int64_t get(Count count) const;
  // Answers "sim.buffers", "sim.process.buffers" and the like.
  std::optional<int64_t> query(std::string_view property) const;

  // Counts and logs a breach. Some functions have no status to report one with, and a caller could
  // drop a status, so the first breach also fails every later call: see `check`.
  void note_breach(const std::string& what);
  void check() const;

  template <typename... Args>
  [[noreturn]] void breach(fmt::format_string<Args...> format, Args&&... args) {
    const std::string what = fmt::format(format, std::forward<Args>(args)...);
    note_breach(what);
    throw failure(what);
  }

  // A number that no other handle of the process has had, and that faults if it is dereferenced.
  static uint64_t new_handle();

  static constexpr size_t count_kinds = static_cast<size_t>(Count::breaches) + 1;

 private:
  static driver::Failure failure(const std::string& what);

  std::array<std::atomic<int64_t>, count_kinds> counts_{};
  mutable std::mutex mutex_;
  std::string first_breach_;
};

// The live objects of one kind, by handle. Work in flight shares ownership of what it uses, so an
// object with a second owner is busy, and destroying it too early is caught but harms nothing.
template <typename Handle, typename Object>
class Registry {
 public:
  Registry(Ledger& ledger, Count count, const char* noun)
      : ledger_(&ledger), count_(count), noun_(noun) {}

  Handle* add(std::shared_ptr<Object> object) {
    auto* handle = std::bit_cast<Handle*>(Ledger::new_handle());
    const std::lock_guard lock(mutex_);
    objects_.emplace(handle, std::move(object));
    ledger_->add(count_, 1);
    return handle;
  }

  std::shared_ptr<Object> find(Handle* handle) const {
    const std::lock_guard lock(mutex_);
    return locate(handle)->second;
  }

  std::shared_ptr<Object> remove(Handle* handle) {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<Object> object = std::move(objects_.extract(locate(handle)).mapped());
    ledger_->add(count_, -1);
    return object;
  }

 private:
  auto locate(Handle* handle) const {
    const auto found = objects_.find(handle);
    if (found == objects_.end()) {
      ledger_->breach("the {} is null, destroyed or of another device", noun_);
    }
    return found;
  }

  Ledger* ledger_;
  Count count_;
  const char* noun_;
  mutable std::mutex mutex_;
  std::unordered_map<Handle*, std::shared_ptr<Object>> objects_;
};

}  // namespace tenon::sim
