// One open simulated device, and the path that all of its work takes.
#pragma once

#include <tenon/driver_kernels.h>

#include <map>
#include <shared_mutex>

#include "drivers/sim/ledger.h"
#include "drivers/sim/options.h"
#include "drivers/sim/profile.h"
#include "drivers/sim/streams.h"
#include "kernels/primitives/built_kernel.h"

namespace tenon::sim {

class Buffer;
struct Event;
struct Plan;

// A stream, with the means to notice two threads submitting to it at once.
struct Queue {
  explicit Queue(const Pace& pace) : stream(pace) {}

  Stream stream;
  std::atomic<bool> submitting{false};
};

// The vendor codes of injected failures.
inline constexpr int64_t injected_code = 7001;
inline constexpr int64_t lost_code = 7002;

class Device {
 public:
  explicit Device(std::span<const tn_named_value> given);

  static Device& from(tn_driver_device* handle) { return *reinterpret_cast<Device*>(handle); }

  // Throws if the device is lost, or its contract was broken.
  void check() const;
  bool strikes(Injection& injection) const { return injection.strikes(options.pace.seed); }

  // Gives `action` the stream to itself.
  void with_stream(tn_driver_stream* stream, const std::function<void(Stream&)>& action);

  // Runs `work` now if there is no stream, and else queues it. Either way `failure`, or one of the
  // injections that apply to all work, may strike instead. `what` names the work in messages.
  void submit(tn_driver_stream* stream, std::string what, Injection& failure, Stream::Work work);

  // Notes a breach if an object that is being destroyed is busy. A lost device is excused: nothing
  // runs on it, and its caller has no way to wait.
  void expect_unused(bool busy, const char* what);

  Options options;
  const Profile profile;
  Ledger ledger;
  std::atomic<uint64_t> bytes_in_use{0};
  std::atomic<uint64_t> streams_created{0};
  std::mutex event_creation;
  std::mutex constants_mutex;
  std::map<std::string, std::weak_ptr<const Buffer>> constants;  // that plans hold

  Registry<tn_driver_buffer, Buffer> buffers{ledger, Count::buffers, "buffer"};
  Registry<tn_driver_plan, const Plan> plans{ledger, Count::plans, "plan"};
  Registry<tn_driver_kernel, const tenon::kernels::BuiltKernel*> kernels{ledger, Count::kernels,
                                                                         "kernel"};
  Registry<tn_driver_event, Event> events{ledger, Count::events, "event"};
  Registry<tn_driver_stream, Queue> streams{ledger, Count::streams, "stream"};

 private:
  void check_not_lost() const;
  void lose();

  // Work holds this shared, so that none is still touching memory once the loss can be seen.
  std::shared_mutex running_;
  std::atomic<bool> lost_{false};
};

// The body of an ABI function that has a status to return.
template <typename Body>
tn_status serve(tn_driver_device* handle, Body&& body) {
  return driver::guarded([&] {
    Device& device = Device::from(handle);
    device.check();
    body(device);
  });
}

// The body of one that destroys something. It works on a lost device, and a breach is in the
// ledger.
template <typename Body>
void serve_release(tn_driver_device* handle, Body&& body) {
  try {
    body(Device::from(handle));
  } catch (const driver::Failure&) {
    return;
  }
}

}  // namespace tenon::sim
