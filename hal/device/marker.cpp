#include "hal/device/marker.h"

#include "hal/base/trace.h"

namespace tenon::hal {

void Marker::attach(std::shared_ptr<NativeEvent> event, bool is_timing) {
  const std::lock_guard lock(mutex_);
  event_ = std::move(event);
  is_timing_ = is_timing;
}

void Marker::complete(std::optional<Error> failure) {
  const std::lock_guard lock(mutex_);
  failure_ = std::move(failure);
  time_ns_ = monotonic_ns();
  if (!is_timing_) {
    event_.reset();
  }
  is_complete_ = true;
  completed_.notify_all();
}

bool Marker::is_complete() const {
  const std::lock_guard lock(mutex_);
  return is_complete_;
}

std::optional<Error> Marker::outcome() const {
  std::unique_lock lock(mutex_);
  completed_.wait(lock, [&] { return is_complete_; });
  return failure_;
}

bool Marker::wait_for(uint64_t timeout_ns) const {
  // A century. Anything longer is for ever, and would overflow the clock.
  constexpr uint64_t longest_ns = uint64_t{100} * 365 * 24 * 3600 * 1'000'000'000;
  if (timeout_ns > longest_ns) {
    outcome();
    return true;
  }
  std::unique_lock lock(mutex_);
  const std::chrono::nanoseconds timeout(timeout_ns);
  return completed_.wait_for(lock, timeout, [&] { return is_complete_; });
}

void Marker::synchronize(uint64_t timeout_ns) const {
  if (!wait_for(timeout_ns)) {
    fail(TN_ERROR_TIMEOUT, "the work is still running after {} ns", timeout_ns);
  }
  if (const std::optional<Error> failure = outcome()) {
    throw Error(*failure);
  }
}

int64_t Marker::time_ns() const {
  const std::lock_guard lock(mutex_);
  return time_ns_;
}

std::shared_ptr<NativeEvent> Marker::native_event() const {
  const std::lock_guard lock(mutex_);
  return event_;
}

}  // namespace tenon::hal
