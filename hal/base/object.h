// What every handle of the C ABI points to: a reference count, a kind and properties.
#pragma once

#include <atomic>
#include <optional>
#include <string_view>
#include <utility>

#include "hal/base/value.h"

namespace tenon::hal {

// The values are unlikely ones, so that a pointer to something else is seldom taken for a handle.
enum class ObjectKind : uint32_t {
  runtime = 0x7E404E01,
  device,
  memory,
  stream,
  event,
  constant,
  graph,
  op,
  comm,
};

class Object {  // NOLINT(*-virtual-class-destructor): only release() destroys one
 public:
  Object(const Object&) = delete;
  Object& operator=(const Object&) = delete;

  ObjectKind kind() const { return kind_; }

  void retain() { references_.fetch_add(1, std::memory_order_relaxed); }

  void release() {
    if (references_.fetch_sub(1, std::memory_order_acq_rel) == 1 && !is_orphaned()) {
      delete this;
    }
  }

  // For a table of objects that their destructors clear: fails if destruction has begun.
  bool try_retain() {
    uint64_t count = references_.load(std::memory_order_relaxed);
    while (count != 0 && !references_.compare_exchange_weak(count, count + 1)) {
    }
    return count != 0;
  }

  // True in a forked child for an object that depends on its parent's threads or drivers. Such an
  // object cannot be used, and cannot safely be destroyed either.
  virtual bool is_orphaned() const { return false; }

  virtual std::optional<Value> property(std::string_view /*name*/) { return std::nullopt; }

  // A field of an item of a list. `index` is below the property "<list>.count".
  virtual std::optional<Value> item_property(std::string_view /*name*/, size_t /*index*/) {
    return std::nullopt;
  }

 protected:
  explicit Object(ObjectKind kind) : kind_(kind) {}
  virtual ~Object() = default;

 private:
  friend Object* as_object(void* handle) noexcept;

  ObjectKind kind_;
  std::atomic<uint64_t> references_{1};
};

// Holds one reference to an Object.
template <typename T>
class Ref {
 public:
  Ref() = default;
  explicit Ref(T& object) : object_(&object) { object_->retain(); }
  Ref(const Ref& other) : object_(other.object_) {
    if (object_ != nullptr) {
      object_->retain();
    }
  }
  Ref(Ref&& other) noexcept : object_(other.detach()) {}
  ~Ref() {
    if (object_ != nullptr) {
      object_->release();
    }
  }

  Ref& operator=(Ref other) noexcept {
    std::swap(object_, other.object_);
    return *this;
  }

  // Takes over a reference that the caller holds.
  static Ref adopt(T* object) {
    Ref ref;
    ref.object_ = object;
    return ref;
  }

  // Hands the reference to the caller.
  T* detach() { return std::exchange(object_, nullptr); }

  T* get() const { return object_; }
  T& operator*() const { return *object_; }
  T* operator->() const { return object_; }
  explicit operator bool() const { return object_ != nullptr; }

 private:
  T* object_ = nullptr;
};

template <typename T, typename... Args>
Ref<T> make_ref(Args&&... args) {
  return Ref<T>::adopt(new T(std::forward<Args>(args)...));
}

// A number that no other call in this process returns. Unlike an address, it is never reused.
inline uint64_t unique_id() {
  static std::atomic<uint64_t> last{0};
  return ++last;
}

}  // namespace tenon::hal
