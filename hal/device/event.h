// tn_event: a name for the marker that was recorded last.
#pragma once

#include "hal/device/stream.h"

namespace tenon::hal {

class Event final : public DeviceObject {
 public:
  static constexpr ObjectKind object_kind = ObjectKind::event;

  Event(Device& device, Options options);

  void record(Stream& stream);
  // Null if it was never recorded.
  std::shared_ptr<Marker> marker() const;

  static int64_t elapsed_ns(const Event& start, const Event& end);

 private:
  std::shared_ptr<Marker> finished_timing_marker(const char* role) const;

  bool is_timing_;
  mutable std::mutex mutex_;
  std::shared_ptr<Marker> marker_;
  uint32_t marker_generation_ = 0;
};

}  // namespace tenon::hal
