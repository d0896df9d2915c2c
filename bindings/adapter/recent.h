// What was compiled for the most recent calls of a framework's operators.
#pragma once

#include <cstddef>
#include <list>
#include <memory>
#include <mutex>
#include <ranges>
#include <string>
#include <string_view>
#include <type_traits>
#include <unordered_map>

namespace tenon::adapter {

// Everything that decides what a call compiles to, as bytes.
class Key {
 public:
  template <typename Plain>
    requires std::is_scalar_v<Plain>
  void add(Plain value) {
    bytes_.append(reinterpret_cast<const char*>(&value), sizeof(value));
  }

  // Text, a shape, or a list of either.
  template <std::ranges::sized_range Range>
  void add(const Range& values) {
    add(std::ranges::size(values));
    for (const std::ranges::range_value_t<Range>& value : values) {
      add(value);
    }
  }

  [[nodiscard]] std::string_view bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

// Thread-safe. It forgets what has gone unused for longest.
template <typename Compiled>
class Recent {
 public:
  // A transformer's training step needs about 60 for each shape of its batch.
  static constexpr size_t capacity = 4096;

  // Calls make() if the key is new. No lock is held meanwhile, so it may take one of its own.
  template <typename Make>
  std::shared_ptr<const Compiled> find_or(std::string_view key, const Make& make) {
    std::shared_ptr<const Compiled> compiled = find(key);
    if (compiled == nullptr) {
      compiled = std::make_shared<const Compiled>(make());
      keep(key, compiled);
    }
    return compiled;
  }

 private:
  struct Entry {
    std::string key;
    std::shared_ptr<const Compiled> compiled;
  };

  std::shared_ptr<const Compiled> find(std::string_view key) {
    const std::lock_guard lock(mutex_);
    const auto found = places_.find(key);
    if (found == places_.end()) {
      return nullptr;
    }
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->compiled;
  }

  void keep(std::string_view key, std::shared_ptr<const Compiled> compiled) {
    const std::lock_guard lock(mutex_);
    if (places_.contains(key)) {
      return;
    }
    entries_.push_front({std::string(key), std::move(compiled)});
    places_.emplace(entries_.front().key, entries_.begin());
    if (entries_.size() > capacity) {
      places_.erase(entries_.back().key);
      entries_.pop_back();
    }
  }

  std::mutex mutex_;
  std::list<Entry> entries_;  // the latest first
  std::unordered_map<std::string_view, typename std::list<Entry>::iterator> places_;
};

}  // namespace tenon::adapter
