// What every handle class shares: ownership and properties.
#pragma once

#include <tenon/tenon.h>

#include <cstdint>
#include <string>
#include <tenon/cpp/error.hpp>
#include <tenon/cpp/values.hpp>
#include <utility>

namespace tenon {

template <typename Derived, typename Raw>
class Handle {
 public:
  // Takes over the caller's reference.
  static Derived adopt(Raw* raw) {
    Derived handle;
    *handle.out() = raw;
    return handle;
  }

  // Adds a reference of its own.
  static Derived share(Raw* raw) {
    tn_retain(raw);
    return adopt(raw);
  }

  // The C handle, borrowed. Null in an object that was default-constructed or moved from.
  [[nodiscard]] Raw* get() const noexcept { return raw_; }
  explicit operator bool() const noexcept { return raw_ != nullptr; }

  // As in `device.query("memory.peak").integer()`.
  [[nodiscard]] Value query(const std::string& name) const {
    tn_value value{};
    check(tn_query(raw_, name.c_str(), &value));
    return Value::from_c(value);
  }

  // As in `runtime.query("device.name", 0).text()`.
  [[nodiscard]] Value query(const std::string& name, uint64_t index) const {
    tn_value value{};
    check(tn_query_item(raw_, name.c_str(), index, &value));
    return Value::from_c(value);
  }

  // The length of a list, as in `runtime.count("device")`.
  [[nodiscard]] uint64_t count(const std::string& list) const {
    return static_cast<uint64_t>(query(list + ".count").integer());
  }

 private:
  friend Derived;

  Handle() = default;
  Handle(const Handle& other) noexcept : raw_(other.raw_) { tn_retain(raw_); }
  Handle(Handle&& other) noexcept : raw_(std::exchange(other.raw_, nullptr)) {}
  Handle& operator=(Handle other) noexcept {
    std::swap(raw_, other.raw_);
    return *this;
  }
  ~Handle() { tn_release(raw_); }

  // Where a C function puts a new handle.
  Raw** out() noexcept { return &raw_; }

  Raw* raw_ = nullptr;
};

}  // namespace tenon
