#include "drivers/ascend/device.h"

#include <cmath>

#include "drivers/common/values.h"

namespace tenon::ascend {
namespace {

using driver::integer_value;
using driver::pointer;

class DeviceStream final : public driver::VendorStream {
 public:
  DeviceStream(Stream stream, bool owned) : stream_(stream), owned_(owned) {}

  // CANN asks for the wait, even on a stream that is idle.
  ~DeviceStream() override {
    if (owned_) {
      attempt([&] { call(runtime_api().synchronize_stream, stream_); });
      attempt([&] { call(runtime_api().destroy_stream, stream_); });
    }
  }

  void* handle() const override { return stream_; }

  void write(DeviceAddress target, const void* source, uint64_t size) override {
    call(runtime_api().copy, pointer(target), size, source, size, CopyKind::to_device, stream_);
  }

  void read(void* target, DeviceAddress source, uint64_t size) override {
    call(runtime_api().copy, target, size, pointer(source), size, CopyKind::to_host, stream_);
  }

  void copy(DeviceAddress target, DeviceAddress source, uint64_t size) override {
    constexpr CopyKind kind = CopyKind::within_device;
    if ((target | source) % alignment == 0) {
      call(runtime_api().copy, pointer(target), size, pointer(source), size, kind, stream_);
    } else {
      synchronize();
      call(runtime_api().copy_now, pointer(target), size, pointer(source), size, kind);
    }
  }

  void record(void* event) override {
    call(runtime_api().record_event, static_cast<Event>(event), stream_);
  }

  void wait(void* event) override {
    call(runtime_api().wait_event, stream_, static_cast<Event>(event));
  }

  void synchronize() override { call(runtime_api().synchronize_stream, stream_); }

 private:
  Stream stream_;
  bool owned_;
};

// Null if the thread has none, or if its device was reset since.
Context current_context() {
  Context context = nullptr;
  const Result result = runtime_api().get_context(&context);
  if (result != Result::no_context) {
    check(result, runtime_api().get_context.name);
  }
  return succeeds(result) ? context : nullptr;
}

// Taking or dropping a reference to a device changes the thread's context. This changes it back,
// unless it was `doomed`: the last reference takes the context with it, and CANN forbids setting
// that.
class ContextKeeper {
 public:
  explicit ContextKeeper(Context doomed = nullptr) : doomed_(doomed) {}
  ContextKeeper(const ContextKeeper&) = delete;
  ContextKeeper& operator=(const ContextKeeper&) = delete;
  ~ContextKeeper() {
    if (previous_ != nullptr && previous_ != doomed_) {
      attempt([&] { call(runtime_api().set_context, previous_); });
    }
  }

 private:
  Context doomed_;
  Context previous_ = current_context();
};

// It keeps the device's default context alive.
class DeviceReference {
 public:
  explicit DeviceReference(int ordinal) : ordinal_(ordinal) {
    call(runtime_api().set_device, ordinal);
    try {
      context_ = get<Context>(runtime_api().get_context);
    } catch (const driver::Failure&) {
      succeeds(runtime_api().reset_device(ordinal));
      throw;
    }
  }
  DeviceReference(const DeviceReference&) = delete;
  DeviceReference& operator=(const DeviceReference&) = delete;
  ~DeviceReference() {
    attempt([&] {
      const ContextKeeper keeper(context_);
      call(runtime_api().reset_device, ordinal_);
    });
  }

  int ordinal() const { return ordinal_; }
  Context context() const { return context_; }

 private:
  int ordinal_;
  Context context_ = nullptr;
};

// aclnn's f64, and most of its wider unsigned integers, run on control cores or not at all.
constexpr int64_t dtypes[] = {TN_BOOL, TN_U8,  TN_I8,  TN_I16, TN_I32,
                              TN_I64,  TN_F32, TN_F16, TN_BF16};

class Device final : public driver::VendorDevice {
 public:
  explicit Device(int ordinal) : reference_(ordinal) {
    size_t free_memory = 0;
    call(runtime_api().memory_info, MemoryKind::high_bandwidth, &free_memory, &total_memory_);
  }

  uint64_t bind() const override {
    Context previous = current_context();
    if (previous != reference_.context()) {
      call(runtime_api().set_context, reference_.context());
    }
    return reinterpret_cast<uintptr_t>(previous);
  }

  // CANN has no way to leave a thread with no context.
  void restore(uint64_t previous) const override {
    if (previous != 0 && pointer(previous) != reference_.context()) {
      call(runtime_api().set_context, static_cast<Context>(pointer(previous)));
    }
  }

  std::optional<tn_value> query(std::string_view name) const override {
    if (name == "dtypes") {
      return driver::integers_value(dtypes);
    }
    if (name == "alignment" || name == "copy_alignment") {
      return integer_value(alignment);
    }
    if (name == "tail_padding") {
      return integer_value(tail_padding);
    }
    if (name == "memory.total") {
      return integer_value(static_cast<int64_t>(total_memory_));
    }
    if (name == "ascend.context") {
      return integer_value(reinterpret_cast<intptr_t>(reference_.context()));
    }
    return std::nullopt;
  }

  DeviceAddress allocate(uint64_t size) override {
    void* start = get<void*>(runtime_api().allocate, size, PagePolicy::huge_first);
    return reinterpret_cast<uintptr_t>(start);
  }

  void free(DeviceAddress start) override { call(runtime_api().free, pointer(start)); }

  void* allocate_pinned(uint64_t size) override {
    return get<void*>(runtime_api().allocate_host, size);
  }

  void free_pinned(void* start) override { call(runtime_api().free_host, start); }

  bool holds(DeviceAddress byte) const override {
    PointerAttributes found{};
    return succeeds(runtime_api().pointer_attributes(pointer(byte), &found)) &&
           found.location == Location::device &&
           static_cast<int>(found.device) == reference_.ordinal();
  }

  std::unique_ptr<driver::VendorStream> create_stream() override {
    // A stream keeps the mode that it starts with, and any code in the process may have changed it.
    call(runtime_api().set_overflow_mode, OverflowMode::infinity);
    auto stream = std::make_unique<DeviceStream>(get<Stream>(runtime_api().create_stream), true);
    // By default it goes on after a kernel crashes, and waiting for an event need not report that.
    call(runtime_api().set_failure_mode, handle_of(*stream), stop_on_failure);
    return stream;
  }

  // CANN refuses a stream of another context when it is first used.
  std::unique_ptr<driver::VendorStream> import_stream(void* handle) override {
    return std::make_unique<DeviceStream>(static_cast<Stream>(handle), false);
  }

  void* create_event(bool timing) override {
    const uint32_t flags = event_orders_streams | (timing ? event_has_time : 0);
    return get<Event>(runtime_api().create_event, flags);
  }

  void destroy_event(void* event) override {
    call(runtime_api().destroy_event, static_cast<Event>(event));
  }

  void synchronize_event(void* event) override {
    try {
      call(runtime_api().synchronize_event, static_cast<Event>(event));
    } catch (const driver::Failure&) {
      // The wait may have failed before the work ended, and the runtime will free what that uses.
      succeeds(runtime_api().synchronize_device());
      throw;
    }
  }

  int64_t elapsed_ns(void* start, void* end) override {
    const double milliseconds =
        get<float>(runtime_api().elapsed, static_cast<Event>(start), static_cast<Event>(end));
    return std::llround(milliseconds * 1e6);
  }

 private:
  DeviceReference reference_;
  size_t total_memory_ = 0;
};

}  // namespace

std::unique_ptr<driver::VendorDevice> open_device(int ordinal) {
  const ContextKeeper keeper;
  return std::make_unique<Device>(ordinal);
}

}  // namespace tenon::ascend
