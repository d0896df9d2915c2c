#include "hal/device/event.h"

#include "hal/base/fork.h"

namespace tenon::hal {

Event::Event(Device& device, Options options)
    : DeviceObject(object_kind, device), is_timing_(options.take_flag("timing")) {
  options.refuse_remaining();
  const DriverDevice& driver = *device.driver();
  if (is_timing_ && driver.has_streams() && driver.extensions().timestamps.size == 0) {
    unsupported("{} has no timestamps", device.name());
  }
}

void Event::record(Stream& stream) {
  stream.require_own("the event", device());
  std::shared_ptr<Marker> marker = stream.mark(is_timing_);
  const std::lock_guard lock(mutex_);
  marker_.swap(marker);
  marker_generation_ = process_generation();
}

std::shared_ptr<Marker> Event::marker() const {
  const std::lock_guard lock(mutex_);
  if (marker_ != nullptr && marker_generation_ != process_generation() && !marker_->is_complete()) {
    fail(TN_ERROR_FORKED, "the event's work belongs to the process that this one was forked from");
  }
  return marker_;
}

std::shared_ptr<Marker> Event::finished_timing_marker(const char* role) const {
  if (!is_timing_) {
    invalid("the {} event was created without the option timing", role);
  }
  std::shared_ptr<Marker> recorded = marker();
  if (recorded == nullptr) {
    invalid("the {} event was never recorded", role);
  }
  recorded->synchronize();
  return recorded;
}

int64_t Event::elapsed_ns(const Event& start, const Event& end) {
  if (&start.device() != &end.device()) {
    invalid("the events belong to different devices, {} and {}", start.device().name(),
            end.device().name());
  }
  const std::shared_ptr<Marker> first = start.finished_timing_marker("start");
  const std::shared_ptr<Marker> second = end.finished_timing_marker("end");
  const DriverDevice& driver = *start.device().driver();
  if (!driver.has_streams()) {
    return second->time_ns() - first->time_ns();
  }
  int64_t elapsed = 0;
  driver.call(driver.extensions().timestamps.elapsed, first->native_event()->handle,
              second->native_event()->handle, &elapsed);
  return elapsed;
}

}  // namespace tenon::hal
