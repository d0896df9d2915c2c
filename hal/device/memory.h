// tn_memory: a block, and what its user was promised of it.
#pragma once

#include <tenon/tenon.h>

#include "hal/base/fork.h"
#include "hal/device/device.h"
#include "hal/device/marker.h"

namespace tenon::hal {

class Stream;

// Bytes that work reads or writes.
struct ByteRange {
  const void* space;  // the same for two ranges exactly when their bytes may be the same
  uint64_t begin;
  uint64_t end;

  bool overlaps(const ByteRange& other) const {
    return space == other.space && begin < other.end && other.begin < end;
  }
};

class Memory final : public DeviceObject {
 public:
  static constexpr ObjectKind object_kind = ObjectKind::memory;

  static Ref<Memory> allocate(Device& device, Stream* stream, uint32_t kind, uint64_t size);
  static Ref<Memory> import(Device& device, const tn_import& request);

  Memory(Device& device, uint32_t kind, int64_t size, std::shared_ptr<Block> block);
  ~Memory() override;

  uint32_t memory_kind() const { return kind_; }
  int64_t size() const { return size_; }
  const std::shared_ptr<Block>& block() const { return block_; }

  // The unfinished work of the block's previous owner, if that stream is not already behind it.
  std::shared_ptr<Marker> work_to_await(uint64_t stream_id) const {
    // A parent process's work never ends in its child, and never touches the child's memory.
    const bool is_pending = predecessor_ != nullptr && predecessor_stream_ != stream_id &&
                            generation_ == process_generation() && !predecessor_->is_complete();
    return is_pending ? predecessor_ : nullptr;
  }

  // Throws unless the range lies inside, calling this memory `role`.
  void check_range(std::string_view role, uint64_t offset, uint64_t size) const;

  // The address of byte 0, or 0 if the device has no pointers.
  uint64_t origin() const { return real_address_; }
  ByteRange range(uint64_t offset, uint64_t size) const {
    const uint64_t begin = real_address_ + offset;
    return {real_address_ != 0 ? nullptr : block_.get(), begin, begin + size};
  }

  std::optional<Value> property(std::string_view name) override;

 private:
  uint64_t publish_address();
  void unreserve(uint64_t address) const;
  uint64_t range_size() const { return std::max<int64_t>(size_, 1); }

  uint32_t kind_;
  int64_t size_;
  std::shared_ptr<Block> block_;
  uint64_t real_address_;  // the host's or the device's pointer, or 0
  std::shared_ptr<Marker> predecessor_;
  uint64_t predecessor_stream_ = 0;
  uint32_t generation_ = 0;

  std::mutex address_mutex_;
  uint64_t published_address_ = 0;
};

}  // namespace tenon::hal
