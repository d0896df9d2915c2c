// The skeleton of a driver over a vendor's runtime that has device pointers, streams, events and a
// current device for each thread. A driver derives a device, a stream and its plans, and lists its
// operators. This makes the ABI's tables from them.
//
// Every virtual function may throw a Failure. Unless it says otherwise, it runs while the device is
// bound to the calling thread, and so do the destructors of streams and plans.
#pragma once

#include <tenon/driver.h>

#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "drivers/common/node.h"
#include "drivers/common/vendor_calls.h"

namespace tenon::driver {

using DeviceAddress = uint64_t;

// What a tn_driver_buffer points to.
struct VendorBuffer {
  DeviceAddress address;
  bool owned;
};

// 0 for an operand that is left out.
inline DeviceAddress address(tn_driver_binding binding) {
  const auto* buffer = reinterpret_cast<const VendorBuffer*>(binding.buffer);
  return buffer == nullptr ? 0 : buffer->address + binding.offset;
}

inline void* pointer(DeviceAddress device_address) {
  return reinterpret_cast<void*>(device_address);
}

// Its calls never overlap, so it may hold what a vendor's library wants one of for each stream. An
// event is the vendor's own handle.
class VendorStream {
 public:
  VendorStream() = default;
  VendorStream(const VendorStream&) = delete;
  VendorStream& operator=(const VendorStream&) = delete;
  virtual ~VendorStream() = default;

  // The vendor's own. The device need not be bound.
  virtual void* handle() const = 0;

  // These only enqueue.
  virtual void write(DeviceAddress target, const void* source, uint64_t size) = 0;
  virtual void read(void* target, DeviceAddress source, uint64_t size) = 0;
  virtual void copy(DeviceAddress target, DeviceAddress source, uint64_t size) = 0;
  virtual void record(void* event) = 0;
  virtual void wait(void* event) = 0;

  virtual void synchronize() = 0;
};

inline VendorStream& stream_of(tn_driver_stream* stream) {
  return *reinterpret_cast<VendorStream*>(stream);
}

// Its constructor and destructor run unbound, and bind it themselves if they must.
class VendorDevice {
 public:
  // Binds a device to this thread, and afterwards restores whatever the application had bound.
  class Scope {
   public:
    explicit Scope(const VendorDevice& device) : device_(&device), previous_(device.bind()) {}
    Scope(const Scope&) = delete;
    Scope& operator=(const Scope&) = delete;
    ~Scope() {
      attempt([&] { device_->restore(previous_); });
    }

   private:
    const VendorDevice* device_;
    uint64_t previous_;
  };

  VendorDevice() = default;
  VendorDevice(const VendorDevice&) = delete;
  VendorDevice& operator=(const VendorDevice&) = delete;
  virtual ~VendorDevice() = default;

  // Makes it this thread's device. Gives what `restore` needs to undo that.
  virtual uint64_t bind() const = 0;
  virtual void restore(uint64_t previous) const = 0;

  // Unbound, and must not throw. See tn_driver.query.
  virtual std::optional<tn_value> query(std::string_view name) const = 0;
  // Unbound, and must not throw. This one offers streams, timestamps, pinned memory and native
  // handles: override it to add to them, or to withhold one.
  virtual const void* find_extension(std::string_view name) const;

  virtual DeviceAddress allocate(uint64_t size) = 0;
  virtual void free(DeviceAddress start) = 0;
  virtual void* allocate_pinned(uint64_t size) = 0;
  virtual void free_pinned(void* start) = 0;
  // Whether an address is in this device's memory, as far as the vendor can say.
  virtual bool holds(DeviceAddress byte) const = 0;

  virtual std::unique_ptr<VendorStream> create_stream() = 0;
  // The result does not own the vendor's stream.
  virtual std::unique_ptr<VendorStream> import_stream(void* handle) = 0;

  virtual void* create_event(bool timing) = 0;
  virtual void destroy_event(void* event) = 0;
  virtual void synchronize_event(void* event) = 0;
  virtual int64_t elapsed_ns(void* start, void* end) = 0;

  // Runs `body` with the device bound, and reports what it throws.
  template <typename Body>
  tn_status run(const Body& body) const {
    return guarded([&] {
      const Scope scope(*this);
      body();
    });
  }

  // As `run`, for clean-up.
  template <typename Body>
  void clean_up(const Body& body) const {
    attempt([&] {
      const Scope scope(*this);
      body();
    });
  }

  // As `run`, giving `enqueue` the VendorStream. With no stream, it uses its own and waits.
  template <typename Enqueue>
  tn_status submit(tn_driver_stream* stream, const Enqueue& enqueue) {
    return run([&] {
      if (stream != nullptr) {
        enqueue(stream_of(stream));
        return;
      }
      const std::scoped_lock lock(own_stream_mutex_);
      try {
        enqueue(*own_stream_);
      } catch (...) {
        // The caller may free its operands, which the part that was enqueued still uses.
        attempt([&] { own_stream_->synchronize(); });
        throw;
      }
      own_stream_->synchronize();
    });
  }

 private:
  friend struct DeviceLifetime;

  std::mutex own_stream_mutex_;
  std::unique_ptr<VendorStream> own_stream_;
};

// One may be enqueued from several threads at once.
class VendorPlan {
 public:
  VendorPlan() = default;
  VendorPlan(const VendorPlan&) = delete;
  VendorPlan& operator=(const VendorPlan&) = delete;
  virtual ~VendorPlan() = default;

  virtual uint64_t workspace_size() const = 0;
  virtual bool is_reproducible() const = 0;
  // If not, the runtime checks them before each launch.
  virtual bool checks_indices() const { return false; }
  virtual void enqueue(const tn_driver_launch& launch, VendorStream& stream) const = 0;
};

// An operator at version 1, as in tn_driver_operator. `plan` declines a node with `unsupported`.
struct PlanRow {
  const char* name;
  const char* attributes;
  uint32_t input_count;
  std::function<std::unique_ptr<VendorPlan>(VendorDevice&, const NodeView&)> plan;
};

// These run unbound. Only `operators` is called before `count_devices`, and must load nothing.
struct Vendor {
  const char* name;
  uint32_t kind;  // TN_DEVICE_*
  // Loads and starts the vendor's libraries. What it throws is why the driver is skipped.
  int (*count_devices)();
  std::string (*describe)(int ordinal);
  std::unique_ptr<VendorDevice> (*open)(int ordinal);
  std::vector<PlanRow> (*operators)();
};

// The body of tenon_driver_entry. A module has one vendor.
tn_status enter_vendor_driver(const Vendor& vendor, const tn_driver_host* runtime,
                              const tn_driver** out_driver);

}  // namespace tenon::driver
