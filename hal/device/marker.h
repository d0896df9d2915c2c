// A point in a stream's work, which completes once, with or without a failure.
#pragma once

#include <tenon/driver.h>

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>

#include "hal/base/error.h"

namespace tenon::hal {

class DriverDevice;

// A driver's event. It is not recorded again while anything holds it.
struct NativeEvent {
  const DriverDevice* device;
  tn_driver_event* handle;
};

class Marker {
 public:
  explicit Marker(std::shared_ptr<NativeEvent> event = nullptr) : event_(std::move(event)) {}

  // A timing marker keeps its native event for good, and another only until it completes.
  void attach(std::shared_ptr<NativeEvent> event, bool is_timing);

  void complete(std::optional<Error> failure);

  bool is_complete() const;
  // Blocks for that long at most, and tells whether it is complete.
  bool wait_for(uint64_t timeout_ns) const;
  // Blocks, and gives the failure of the work up to here.
  std::optional<Error> outcome() const;
  // Blocks, and throws that failure or a time-out.
  void synchronize(uint64_t timeout_ns = UINT64_MAX) const;

  // When the host saw it complete.
  int64_t time_ns() const;
  std::shared_ptr<NativeEvent> native_event() const;

 private:
  mutable std::mutex mutex_;
  mutable std::condition_variable completed_;
  bool is_complete_ = false;
  std::optional<Error> failure_;
  int64_t time_ns_ = 0;
  std::shared_ptr<NativeEvent> event_;
  bool is_timing_ = false;
};

}  // namespace tenon::hal
