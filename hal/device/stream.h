// tn_stream: transfers over a queue, and the scratch memory that its launches share.
#pragma once

#include "hal/device/memory.h"
#include "hal/device/queue.h"

namespace tenon::hal {

// A position in a block, which it keeps alive.
struct Place {
  std::shared_ptr<Block> block;
  int64_t offset = 0;

  tn_driver_binding binding() const { return {block->buffer, static_cast<uint64_t>(offset)}; }
  Place operator+(int64_t bytes) const { return {block, offset + bytes}; }
};

class Stream final : public DeviceObject {
 public:
  static constexpr ObjectKind object_kind = ObjectKind::stream;

  Stream(Device& device, Options options);
  ~Stream() override;

  uint64_t id() const { return id_; }
  Queue::Mode mode() const { return queue_->mode(); }
  // Whether its work is done when the call that submits it returns.
  bool is_inline() const { return queue_->mode() == Queue::Mode::in_line; }
  void require_own(std::string_view role, const Device& other) const;

  // Readies a user's memory for work on this stream.
  Place use(Memory& memory, uint64_t offset);

  // These take places that are known to be valid. One without a buffer is pinned host memory.
  void write(const Place& target, const std::byte* source, int64_t size);
  void read(const Place& source, std::byte* target, int64_t size);
  void copy(const Place& target, const Place& source, int64_t size);
  void fill(const Place& target, std::byte value, int64_t size);

  void submit(Command command, bool may_fault = false);
  std::shared_ptr<Marker> mark(bool is_timing = false) { return queue_->mark(is_timing); }
  void wait(std::shared_ptr<Marker> marker);
  void synchronize(uint64_t timeout_ns = UINT64_MAX) { queue_->synchronize(timeout_ns); }
  // Makes a failure that the host found stick, as if the stream's work had met it.
  void poison(const Error& failure);
  void clear_failure() { queue_->clear_failure(); }

  // A launch holds this lock while it submits, since launches share the scratch memory.
  std::unique_lock<std::mutex> lock_for_launch() { return std::unique_lock(launch_mutex_); }
  Place scratch(int64_t size);
  // Does nothing while a launch is being submitted.
  void drop_scratch();

  bool is_orphaned() const override;
  std::optional<Value> property(std::string_view name) override;

 private:
  void submit_write(const Place& target, const std::byte* source, int64_t size,
                    std::shared_ptr<Block> source_owner);
  void submit_read(const Place& source, std::byte* target, int64_t size,
                   std::shared_ptr<Block> target_owner);
  void abandon_scratch();
  void submit_on_host(const std::function<void(const DriverDevice&)>& work);

  uint64_t id_ = unique_id();
  uint32_t generation_;
  std::unique_ptr<Queue> queue_;
  std::mutex launch_mutex_;
  std::shared_ptr<Block> scratch_;
  int64_t scratch_size_ = 0;
};

}  // namespace tenon::hal
