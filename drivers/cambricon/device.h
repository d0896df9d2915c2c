// An MLU, and its queues.
#pragma once

#include "drivers/cambricon/libraries.h"
#include "drivers/common/vendor_driver.h"

namespace tenon::cambricon {

using driver::DeviceAddress;

struct DestroyHandle {
  void operator()(Handle handle) const;
};

// CNNL's state for one device. It serves one queue, and one thread at a time.
using OwnedHandle = std::unique_ptr<HandleObject, DestroyHandle>;

class DeviceQueue final : public driver::VendorStream {
 public:
  DeviceQueue();
  // It does not own the queue.
  explicit DeviceQueue(Queue imported);

  Handle operators() const { return operators_.get(); }

  void* handle() const override { return queue_; }
  void write(DeviceAddress target, const void* source, uint64_t size) override;
  void read(void* target, DeviceAddress source, uint64_t size) override;
  void copy(DeviceAddress target, DeviceAddress source, uint64_t size) override;
  void record(void* event) override;
  void wait(void* event) override;
  void synchronize() override;

 private:
  struct DestroyQueue {
    void operator()(Queue queue) const;
  };

  std::unique_ptr<QueueObject, DestroyQueue> owned_;
  Queue queue_;
  OwnedHandle operators_;  // after the queue, so that it is destroyed first
};

class Device final : public driver::VendorDevice {
 public:
  explicit Device(int ordinal);
  ~Device() override;

  // Calls a function that takes a handle and enqueues nothing.
  template <typename Function, typename... Arguments>
  void ask(const Function& function, Arguments... arguments) {
    const std::scoped_lock lock(planning_mutex_);
    call(function, planning_.get(), arguments...);
  }

  uint64_t bind() const override;
  void restore(uint64_t previous) const override;
  std::optional<tn_value> query(std::string_view name) const override;
  const void* find_extension(std::string_view name) const override;

  DeviceAddress allocate(uint64_t size) override;
  void free(DeviceAddress start) override;
  void* allocate_pinned(uint64_t size) override;
  void free_pinned(void* start) override;
  bool holds(DeviceAddress byte) const override;

  std::unique_ptr<driver::VendorStream> create_stream() override;
  std::unique_ptr<driver::VendorStream> import_stream(void* queue) override;
  void* create_event(bool timing) override;
  void destroy_event(void* event) override;
  void synchronize_event(void* event) override;
  int64_t elapsed_ns(void* start, void* end) override;

 private:
  int ordinal_;
  int isa_version_;
  size_t total_memory_ = 0;
  std::vector<int64_t> dtypes_{TN_BOOL, TN_I8, TN_U8, TN_I16, TN_I32, TN_I64, TN_F16, TN_F32};
  std::mutex planning_mutex_;
  OwnedHandle planning_;
};

}  // namespace tenon::cambricon
