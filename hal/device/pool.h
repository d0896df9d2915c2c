// The memory pool. A block returns to it when its handle and all work that uses it are gone.
#pragma once

#include <condition_variable>
#include <map>

#include "hal/device/driver_device.h"

namespace tenon::hal {

// One allocation of the driver's.
struct Allocation {
  tn_driver_buffer* buffer = nullptr;  // null for pinned memory
  std::byte* host = nullptr;           // null if the host cannot reach it
  int64_t size = 0;
  const void* pinner = nullptr;  // the same for all memory that one driver page-locked
};

class Block : public Allocation {
 public:
  explicit Block(const Allocation& allocation) : Allocation(allocation) {}

  // Notes that an asynchronous stream was given work on the block.
  void note_use(uint64_t stream_id) {
    uint64_t previous = 0;
    if (!user_.compare_exchange_strong(previous, stream_id) && previous != stream_id) {
      user_ = several_streams;
    }
  }

  uint64_t user() const { return user_; }
  bool is_written_off() const { return is_written_off_; }

 private:
  friend class Pool;

  static constexpr uint64_t several_streams = UINT64_MAX;
  std::atomic<uint64_t> user_{0};
  std::atomic<bool> is_written_off_{false};
};

// A block outside any pool, which the driver frees. `owner` is kept until then.
std::shared_ptr<Block> adopt_buffer(std::shared_ptr<DriverDevice> device, Allocation allocation,
                                    std::shared_ptr<const void> owner = nullptr);

class Pool : public std::enable_shared_from_this<Pool> {
 public:
  enum class Kind : uint8_t { device, pinned };

  struct Statistics {
    int64_t in_use = 0;
    int64_t cached = 0;
    int64_t peak = 0;
    int64_t requests = 0;
    int64_t allocations = 0;
  };

  Pool(std::shared_ptr<DriverDevice> device, Kind kind, int64_t limit);
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  // A block of `size` bytes or more, and the device's tail padding, that no work is using.
  std::shared_ptr<Block> take(int64_t size, bool is_cached_after = true);
  // The same for something long-lived: neither rounded up nor cached afterwards.
  std::shared_ptr<Block> take_exact(int64_t size);
  // A block that only unfinished work on that stream still holds, or null.
  std::shared_ptr<Block> take_from_stream(int64_t size, uint64_t stream_id);

  // Drops the owner's reference. If work still holds the block, its stream may reuse it early.
  void abandon(std::shared_ptr<Block> block) noexcept;
  // For a block that something may write at any time: it is never freed, reused or waited for.
  void write_off(const std::shared_ptr<Block>& block);

  void trim();
  int64_t limit() const { return limit_; }
  Statistics statistics() const;

 private:
  struct Abandoned {
    std::weak_ptr<Block> block;
    uint64_t stream_id;
    uint32_t generation;  // of the process whose work holds it
  };

  int64_t padded(int64_t size) const;
  std::shared_ptr<Block> obtain(int64_t size, bool is_cached_after);
  std::optional<Allocation> try_obtain(int64_t size, std::string& refusal);
  Allocation allocate(int64_t size) const;
  void free(const Allocation& allocation) const noexcept;
  void free_cached(int64_t kept_bytes = 0);
  bool expects_a_block() const;
  void give_back(const Allocation& allocation, bool is_cached_after) noexcept;

  std::shared_ptr<DriverDevice> device_;
  Kind kind_;
  int64_t limit_;

  mutable std::mutex mutex_;
  std::condition_variable block_returned_;
  std::multimap<int64_t, Allocation> cached_;  // both by size
  std::multimap<int64_t, Abandoned> abandoned_;
  Statistics statistics_;
  // Of the blocks that are cached after use, which leaves out weights and scratch memory.
  int64_t reusable_in_use_ = 0;
  int64_t reusable_peak_ = 0;
};

}  // namespace tenon::hal
