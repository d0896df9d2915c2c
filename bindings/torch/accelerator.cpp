#include "bindings/torch/accelerator.h"

#include <ATen/detail/PrivateUse1HooksInterface.h>
#include <c10/core/GradMode.h>
#include <c10/core/impl/DeviceGuardImplInterface.h>

#include "bindings/torch/allocator.h"
#include "bindings/torch/devices.h"
#include "bindings/torch/generator.h"
#include "bindings/torch/tensors.h"

namespace tenon::pytorch {
namespace {

struct RecordedEvent {
  Event event;
  c10::Stream stream;  // where a failure that the event reports has stuck
};

const RecordedEvent& event_at(void* event) {
  return *static_cast<const RecordedEvent*>(event);
}

// `poll` waits with a time-out of zero.
template <typename Poll>
bool is_done(c10::Stream chosen, const Poll& poll) {
  return on_stream(chosen, "query", [&](const Stream& stream) {
    const tn_status status = poll(stream);
    if (status != TN_ERROR_TIMEOUT) {
      check(status);
    }
    return status == TN_OK;
  });
}

class Guard final : public c10::impl::DeviceGuardImplInterface {
 public:
  c10::DeviceType type() const override { return device_type; }

  c10::DeviceIndex deviceCount() const noexcept override {
    try {
      return static_cast<c10::DeviceIndex>(device_names().size());
    } catch (const std::exception& error) {
      tn_log(TN_LOG_ERROR, error.what());
      return 0;
    }
  }

  c10::Device getDevice() const override { return {device_type, current_device()}; }

  void setDevice(c10::Device device) const override {
    // PyTorch chooses the first even in a process that computes nothing on Tenon, and checking that
    // one would load every driver.
    if (device.index() > 0) {
      TORCH_CHECK(device.index() < deviceCount(), "there is no device ", device, "; the ",
                  device_names().size(), " devices are ", c10::Join(", ", device_names()));
    }
    set_current_device(device.index());
  }

  void uncheckedSetDevice(c10::Device device) const noexcept override {
    set_current_device(device.index());
  }

  c10::Device exchangeDevice(c10::Device device) const override {
    const c10::Device previous = getDevice();
    setDevice(device);
    return previous;
  }

  void synchronizeDevice(c10::DeviceIndex index) const override {
    synchronize(index_of({device_type, index}));
  }

  c10::Stream getStream(c10::Device device) const override {
    return current_stream(index_of(device));
  }

  c10::Stream getDefaultStream(c10::Device device) const override {
    return c10::Stream(c10::Stream::DEFAULT, {device_type, index_of(device)});
  }

  c10::Stream getNewStream(c10::Device device, int /*priority*/) const override {
    return side_stream(index_of(device));
  }

  c10::Stream getStreamFromGlobalPool(c10::Device device, bool /*is_urgent*/) const override {
    return side_stream(index_of(device));
  }

  c10::Stream exchangeStream(c10::Stream stream) const override {
    const c10::Stream previous = current_stream(stream.device_index());
    set_current_stream(stream);
    return previous;
  }

  bool queryStream(const c10::Stream& chosen) const override {
    return is_done(chosen,
                   [](const Stream& stream) { return tn_stream_synchronize(stream.get(), 0); });
  }

  void synchronizeStream(const c10::Stream& chosen) const override {
    on_stream(chosen, "synchronize", [](const Stream& stream) { stream.synchronize(); });
  }

  void waitStream(const c10::Stream& waiter, const c10::Stream& source) const override {
    void* event = nullptr;
    record(&event, source, source.device_index(), c10::EventFlag::PYTORCH_DEFAULT);
    const std::unique_ptr<RecordedEvent> owner(static_cast<RecordedEvent*>(event));
    block(event, waiter);
  }

  void record(void** event, const c10::Stream& chosen, c10::DeviceIndex /*index*/,
              c10::EventFlag flag) const override {
    on_stream(chosen, "recording an event", [&](const Stream& stream) {
      if (*event == nullptr) {
        const bool is_timed = flag & c10::EventFlag::TIMING;
        *event = new RecordedEvent{Event(device_at(chosen.device_index()), {{"timing", is_timed}}),
                                   chosen};
      }
      auto& recorded = *static_cast<RecordedEvent*>(*event);
      stream.record(recorded.event);
      recorded.stream = chosen;
    });
  }

  void destroyEvent(void* event, c10::DeviceIndex /*index*/) const noexcept override {
    delete static_cast<RecordedEvent*>(event);
  }

  void block(void* event, const c10::Stream& chosen) const override {
    if (event != nullptr) {
      on_stream(chosen, "waiting for an event",
                [&](const Stream& stream) { stream.wait(event_at(event).event); });
    }
  }

  bool queryEvent(void* event) const override {
    return event == nullptr || is_done(event_at(event).stream, [&](const Stream& /*stream*/) {
             return tn_event_synchronize(event_at(event).event.get(), 0);
           });
  }

  void synchronizeEvent(void* event) const override {
    if (event != nullptr) {
      on_stream(event_at(event).stream, "synchronize",
                [&](const Stream& /*stream*/) { event_at(event).event.synchronize(); });
    }
  }

  // In milliseconds.
  double elapsedTime(void* start, void* end, c10::DeviceIndex /*index*/) const override {
    return on_stream(event_at(end).stream, "elapsed_time", [&](const Stream& /*stream*/) {
      const int64_t nanoseconds = event_at(end).event.nanoseconds_since(event_at(start).event);
      return static_cast<double>(nanoseconds) / 1e6;
    });
  }
};

class Hooks final : public at::PrivateUse1HooksInterface {
 public:
  bool isBuilt() const override { return true; }
  bool isAvailable() const override { return deviceCount() > 0; }
  bool hasPrimaryContext(c10::DeviceIndex index) const override { return is_open(index); }

  c10::DeviceIndex deviceCount() const override { return guard_.deviceCount(); }
  c10::DeviceIndex getCurrentDevice() const override { return current_device(); }
  void setCurrentDevice(c10::DeviceIndex index) const override {
    guard_.setDevice({device_type, index});
  }
  c10::DeviceIndex exchangeDevice(c10::DeviceIndex index) const override {
    return guard_.exchangeDevice({device_type, index}).index();
  }
  c10::DeviceIndex maybeExchangeDevice(c10::DeviceIndex index) const override {
    return exchangeDevice(index);
  }

  const at::Generator& getDefaultGenerator(c10::DeviceIndex index) const override {
    return default_generator(index_of({device_type, index}));
  }
  at::Generator getNewGenerator(c10::DeviceIndex index) const override {
    return new_generator(index_of({device_type, index}));
  }

  c10::Allocator* getPinnedMemoryAllocator() const override { return &pinned_allocator(); }
  bool isPinnedPtr(const void* address) const override { return is_pinned(address); }
  void resizePrivateUse1Bytes(const c10::Storage& storage, size_t size) const override {
    resize_storage(storage, size, "resize_");
  }

 private:
  Guard guard_;
};

}  // namespace

// PyTorch keeps each of these for the rest of the process.
void register_accelerator() {
  static const auto* const guard = new Guard;
  static auto* const hooks = new Hooks;
  c10::impl::registerDeviceGuard(device_type, guard);
  at::RegisterPrivateUse1HooksInterface(hooks);
  c10::SetAllocator(device_type, &device_allocator());
}

// A thread takes its passes in turn, and this one holds nothing of Python's.
void let_autograd_finish() {
  const c10::AutoGradMode with_gradients(true);
  const auto count = static_cast<c10::DeviceIndex>(device_names().size());
  for (c10::DeviceIndex index = 0; index < count; ++index) {
    if (is_open(index)) {
      const Layout nothing{at::kFloat, {0}, {1}};
      const at::Tensor leaf = new_tensor(index, nothing, "exit").requires_grad_();
      leaf.backward(new_tensor(index, nothing, "exit"));
    }
  }
}

}  // namespace tenon::pytorch
