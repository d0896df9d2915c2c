#include "drivers/sim/device.h"

namespace tenon::sim {

Device::Device(std::span<const tn_named_value> given)
    : options(given), profile(load_profile(options.profile)) {}

void Device::check() const {
  check_not_lost();
  ledger.check();
}

void Device::with_stream(tn_driver_stream* stream, const std::function<void(Stream&)>& action) {
  const std::shared_ptr<Queue> queue = streams.find(stream);
  if (queue->submitting.exchange(true, std::memory_order_relaxed)) {
    ledger.breach("two threads submit to one stream at once");
  }
  const auto leave = [](Queue* held) { held->submitting.store(false, std::memory_order_relaxed); };
  const std::unique_ptr<Queue, decltype(leave)> submission(queue.get(), leave);
  action(queue->stream);
}

void Device::submit(tn_driver_stream* stream, std::string what, Injection& failure,
                    Stream::Work work) {
  if (strikes(options.fail_submission)) {
    throw driver::Failure(TN_ERROR_DRIVER, fmt::format("injected refusal of {}", what),
                          injected_code);
  }
  // Both are drawn here, so that they follow the order of calls and not the streams' timing.
  const bool loses = strikes(options.lose_device);
  const bool fails = strikes(failure);
  Stream::Work attempt = [this, loses, fails, what = std::move(what), work = std::move(work)] {
    if (loses) {
      lose();
    }
    const std::shared_lock lock(running_);
    check_not_lost();
    if (fails) {
      throw driver::Failure(TN_ERROR_DRIVER, fmt::format("injected failure of {}", what),
                            injected_code);
    }
    work();
  };
  if (stream == nullptr) {
    attempt();
  } else {
    with_stream(stream, [&](Stream& queue) { queue.submit(std::move(attempt)); });
  }
}

void Device::expect_unused(bool busy, const char* what) {
  if (busy && !lost_) {
    ledger.note_breach(what);
  }
}

void Device::check_not_lost() const {
  if (lost_) {
    throw driver::Failure(TN_ERROR_DEVICE_LOST, "injected loss of the device", lost_code);
  }
}

void Device::lose() {
  const std::unique_lock lock(running_);
  lost_ = true;
}

}  // namespace tenon::sim
