#include "hal/device/pool.h"

#include <algorithm>
#include <bit>
#include <cstdlib>

#include "hal/base/arithmetic.h"
#include "hal/base/fork.h"
#include "hal/base/retention.h"

namespace tenon::hal {
namespace {

constexpr int64_t cache_line = 64;
// So that small blocks of many sizes, used in turn, do not keep evicting each other.
constexpr int64_t least_cache_size = 4 << 20;

// Sizes round up to one of eight steps in each power of two, so that varying shapes reuse blocks
// and waste an eighth at most. Large blocks, where that would be dear, step by a huge page.
int64_t size_class(int64_t size) {
  constexpr int64_t smallest_step = 256;
  constexpr int64_t largest_step = 2 << 20;
  const auto eighth = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(size)) / 8);
  return round_up(size, std::clamp(eighth, smallest_step, largest_step));
}

}  // namespace

std::shared_ptr<Block> adopt_buffer(std::shared_ptr<DriverDevice> device, Allocation allocation,
                                    std::shared_ptr<const void> owner) {
  auto* const adopted = new (std::nothrow) Block(allocation);
  if (adopted == nullptr) {
    device->dispose(device->table().free, allocation.buffer);
    throw std::bad_alloc();
  }
  return {adopted,
          [device = std::move(device), owner = std::move(owner)](const Block* block) mutable {
            device->dispose(device->table().free, block->buffer);
            delete block;
            // A weak reference keeps this function alive, and must not keep what it captured.
            owner.reset();
            device.reset();
          }};
}

Pool::Pool(std::shared_ptr<DriverDevice> device, Kind kind, int64_t limit)
    : device_(std::move(device)), kind_(kind), limit_(limit) {}

Pool::~Pool() {
  free_cached();
}

int64_t Pool::padded(int64_t size) const {
  const int64_t padding = kind_ == Kind::device ? device_->limits().tail_padding : 0;
  return checked_add(std::max<int64_t>(size, 1), padding);
}

std::shared_ptr<Block> Pool::take(int64_t size, bool is_cached_after) {
  const int64_t rounded = size_class(padded(size));
  return obtain(rounded <= limit_ ? rounded : padded(size), is_cached_after);
}

std::shared_ptr<Block> Pool::take_exact(int64_t size) {
  return obtain(padded(size), false);
}

std::shared_ptr<Block> Pool::take_from_stream(int64_t size, uint64_t stream_id) {
  const int64_t rounded = size_class(padded(size));
  const std::lock_guard lock(mutex_);
  for (auto [entry, end] = abandoned_.equal_range(rounded); entry != end; ++entry) {
    if (entry->second.stream_id != stream_id) {
      continue;
    }
    if (std::shared_ptr<Block> block = entry->second.block.lock()) {
      abandoned_.erase(entry);
      ++statistics_.requests;
      block_returned_.notify_all();
      return block;
    }
  }
  return nullptr;
}

std::shared_ptr<Block> Pool::obtain(int64_t size, bool is_cached_after) {
  // Made first, so that its failure leaves nothing to give back.
  auto taken = std::make_unique<Block>(Allocation{});
  std::unique_lock lock(mutex_);
  ++statistics_.requests;
  std::string refusal;
  std::optional<Allocation> allocation = try_obtain(size, refusal);
  while (!allocation) {
    if (!cached_.empty()) {
      free_cached();
    } else if (expects_a_block() && size <= limit_) {
      block_returned_.wait(lock);
    } else {
      fail(TN_ERROR_OUT_OF_MEMORY, "cannot allocate {} bytes on {}, with {} in use: {}", size,
           device_->info().name, statistics_.in_use, refusal);
    }
    allocation = try_obtain(size, refusal);
  }
  statistics_.in_use += size;
  statistics_.peak = std::max(statistics_.peak, statistics_.in_use);
  if (is_cached_after) {
    reusable_in_use_ += size;
    reusable_peak_ = std::max(reusable_peak_, reusable_in_use_);
  }
  lock.unlock();

  static_cast<Allocation&>(*taken) = *allocation;
  return {taken.release(),
          [pool = shared_from_this(), is_cached_after](const Block* block) mutable {
            // Moved out, because a weak reference to the block keeps this function alive.
            const std::shared_ptr<Pool> owner = std::move(pool);
            owner->give_back(*block, is_cached_after);
            delete block;
          }};
}

std::optional<Allocation> Pool::try_obtain(int64_t size, std::string& refusal) {
  if (const auto found = cached_.find(size); found != cached_.end()) {
    statistics_.cached -= size;
    return cached_.extract(found).mapped();
  }
  // Sizes that keep growing would otherwise leave every earlier one in the cache.
  free_cached(std::max(reusable_peak_, least_cache_size));
  if (size > limit_ - statistics_.in_use - statistics_.cached) {
    refusal = fmt::format("its memory_limit is {}", limit_);
    return std::nullopt;
  }
  try {
    const Allocation allocation = allocate(size);
    ++statistics_.allocations;
    return allocation;
  } catch (const Error& error) {
    if (error.status() != TN_ERROR_OUT_OF_MEMORY) {
      throw;
    }
    refusal = error.what();
    return std::nullopt;
  }
}

Allocation Pool::allocate(int64_t size) const {
  const DriverDevice::Extensions& extensions = device_->extensions();
  Allocation allocation{.size = size};
  void* host = nullptr;
  if (kind_ == Kind::device) {
    device_->call(device_->table().allocate, size, &allocation.buffer);
    if (device_->is_host_addressable()) {
      try {
        host = device_->ask(extensions.host_memory.host_address, allocation.buffer);
      } catch (const Error&) {
        free(allocation);
        throw;
      }
    }
  } else if (extensions.pinned_memory.size != 0) {
    device_->call(extensions.pinned_memory.allocate_pinned, size, &host);
    allocation.pinner = device_->pinner();
  } else {
    host = std::aligned_alloc(cache_line, round_up(size, cache_line));
    if (host == nullptr) {
      fail(TN_ERROR_OUT_OF_MEMORY, "{}", host_shortage_message);
    }
  }
  allocation.host = static_cast<std::byte*>(host);
  return allocation;
}

void Pool::free(const Allocation& allocation) const noexcept {
  const tn_pinned_memory_extension& pinned = device_->extensions().pinned_memory;
  if (kind_ == Kind::device) {
    device_->dispose(device_->table().free, allocation.buffer);
  } else if (pinned.size != 0) {
    device_->dispose(pinned.free_pinned, allocation.host);
  } else {
    std::free(allocation.host);
  }
}

void Pool::abandon(std::shared_ptr<Block> block) noexcept {
  if (block.use_count() == 1) {
    return;
  }
  try {
    const std::lock_guard lock(mutex_);
    if (!block->is_written_off()) {
      abandoned_.emplace(block->size, Abandoned{block, block->user(), process_generation()});
    }
  } catch (const std::bad_alloc&) {
    return;  // the block still comes back when its work ends
  }
}

void Pool::write_off(const std::shared_ptr<Block>& block) {
  keep_for_ever(block);
  const std::lock_guard lock(mutex_);
  block->is_written_off_ = true;
  std::erase_if(abandoned_, [&](const auto& entry) {
    const std::weak_ptr<Block>& other = entry.second.block;
    return !other.owner_before(block) && !block.owner_before(other);
  });
  block_returned_.notify_all();
}

void Pool::give_back(const Allocation& allocation, bool is_cached_after) noexcept {
  const std::lock_guard lock(mutex_);
  for (auto [entry, end] = abandoned_.equal_range(allocation.size); entry != end;) {
    entry = entry->second.block.expired() ? abandoned_.erase(entry) : std::next(entry);
  }
  statistics_.in_use -= allocation.size;
  block_returned_.notify_all();
  if (!is_cached_after) {
    free(allocation);
    return;
  }
  reusable_in_use_ -= allocation.size;
  try {
    cached_.emplace(allocation.size, allocation);
    statistics_.cached += allocation.size;
  } catch (const std::bad_alloc&) {
    free(allocation);
  }
}

// The smallest go first: they are the ones outgrown, and the cheapest to allocate again.
void Pool::free_cached(int64_t kept_bytes) {
  while (statistics_.cached > kept_bytes) {
    const Allocation allocation = cached_.extract(cached_.begin()).mapped();
    statistics_.cached -= allocation.size;
    free(allocation);
  }
}

bool Pool::expects_a_block() const {
  return std::ranges::any_of(abandoned_, [](const auto& entry) {
    return entry.second.generation == process_generation();
  });
}

void Pool::trim() {
  const std::lock_guard lock(mutex_);
  free_cached();
}

Pool::Statistics Pool::statistics() const {
  const std::lock_guard lock(mutex_);
  return statistics_;
}

}  // namespace tenon::hal
