#include "hal/device/event_supply.h"

#include "hal/device/driver_device.h"
#include "hal/device/marker.h"

namespace tenon::hal {
namespace {

std::shared_ptr<NativeEvent> create(const std::shared_ptr<DriverDevice>& device, bool is_timing) {
  auto event = std::make_unique<NativeEvent>(device.get(), nullptr);
  device->call(device->extensions().streams.create_event, is_timing ? 1U : 0U, &event->handle);
  return {event.release(), [device](const NativeEvent* finished) {
            device->dispose(device->extensions().streams.destroy_event, finished->handle);
            delete finished;
          }};
}

}  // namespace

std::shared_ptr<NativeEvent> EventSupply::borrow(const std::shared_ptr<DriverDevice>& device) {
  std::unique_lock lock(mutex_);
  if (waiting_ > 0) {
    return nullptr;
  }
  std::shared_ptr<NativeEvent> event;
  try {
    event = create(device, false);
  } catch (const Error& error) {
    if (error.status() != TN_ERROR_OUT_OF_MEMORY) {
      throw;
    }
    return nullptr;
  }
  ++borrowed_;
  lock.unlock();
  NativeEvent* const loan = event.get();
  return {loan, [this, device, event = std::move(event)](const NativeEvent* /*loan*/) mutable {
            event.reset();
            note_return();
          }};
}

std::shared_ptr<NativeEvent> EventSupply::keep(const std::shared_ptr<DriverDevice>& device,
                                               bool is_timing) {
  std::unique_lock lock(mutex_);
  while (true) {
    try {
      return create(device, is_timing);
    } catch (const Error& error) {
      if (error.status() != TN_ERROR_OUT_OF_MEMORY || borrowed_ == 0) {
        throw;
      }
    }
    ++waiting_;
    returned_.wait(lock);
    --waiting_;
  }
}

void EventSupply::note_return() {
  const std::lock_guard lock(mutex_);
  --borrowed_;
  returned_.notify_all();
}

}  // namespace tenon::hal
