// A device's native events, of which it may have only a few.
#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>

namespace tenon::hal {

class DriverDevice;
struct NativeEvent;

// Each function takes the device that this supply belongs to.
class EventSupply {
 public:
  // An event that is given back when the work before it ends. Null if none can be spared.
  std::shared_ptr<NativeEvent> borrow(const std::shared_ptr<DriverDevice>& device);

  // An event to hold for any length of time. It waits for borrowed ones to come back, so the caller
  // must hold no queue's lock. Throws if every event is held this way.
  std::shared_ptr<NativeEvent> keep(const std::shared_ptr<DriverDevice>& device, bool is_timing);

 private:
  void note_return();

  std::mutex mutex_;
  std::condition_variable returned_;
  int borrowed_ = 0;
  int waiting_ = 0;
};

}  // namespace tenon::hal
