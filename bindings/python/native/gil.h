// How the binding shares the interpreter with Tenon's threads.
//
// No callback from Tenon takes the GIL or runs Python: either could deadlock against a lock of the
// runtime, or outlive the interpreter. A callback only leaves a note, and the next Python thread to
// return from Tenon acts on it.
#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <string>
#include <tenon/tenon.hpp>
#include <utility>

namespace tenon::python {

namespace nb = nanobind;

class WithoutGil {
 public:
  WithoutGil() : thread_(PyEval_SaveThread()) {}
  WithoutGil(const WithoutGil&) = delete;
  WithoutGil& operator=(const WithoutGil&) = delete;
  ~WithoutGil();

 private:
  PyThreadState* thread_;
};

// Callbacks for any thread. `object` is a reference to a Python object.
void drop_later(void* object);
void log_later(void* user, int32_t level, const char* message);

// These need the GIL.
void drop_pending_objects() noexcept;
void deliver_pending_logs();

// Makes one C call without the GIL, and throws if it fails.
template <typename Call>
void invoke(const Call& call) {
  tn_status status = TN_OK;
  {
    const WithoutGil unlocked;
    status = call();
  }
  // Copied first: a log handler or a finaliser may call Tenon again.
  const std::string message = status == TN_OK ? "" : tn_error_message();
  drop_pending_objects();
  deliver_pending_logs();
  if (status != TN_OK) {
    throw Error(status, message);
  }
}

// One reference to a handle. Dropping it may wait for work, so that happens without the GIL.
template <typename Raw, void (*release)(Raw*)>
class Owned {
 public:
  Owned() = default;
  Owned(Owned&& other) noexcept : raw_(std::exchange(other.raw_, nullptr)) {}
  Owned& operator=(Owned&&) = delete;

  ~Owned() {
    if (raw_ == nullptr) {
      return;
    }
    {
      const WithoutGil unlocked;
      release(raw_);
    }
    drop_pending_objects();
  }

  // Calls `make`, which takes the place for the new handle.
  template <typename Kind = Raw, typename Make>
  static Owned create(const Make& make) {
    Owned owned;
    invoke([&] {
      Kind* raw = nullptr;
      const tn_status status = make(&raw);
      owned.raw_ = raw;
      return status;
    });
    return owned;
  }

  template <typename Kind = Raw>
  [[nodiscard]] Kind* get() const {
    return static_cast<Kind*>(raw_);
  }

 private:
  Raw* raw_ = nullptr;
};

// Any handle of tenon.h. The runtime checks its kind.
using AnyHandle = Owned<void, tn_release>;

}  // namespace tenon::python
