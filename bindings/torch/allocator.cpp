#include "bindings/torch/allocator.h"

#include <ATen/EmptyTensor.h>

#include <cstring>
#include <map>
#include <mutex>

#include "bindings/torch/devices.h"

namespace tenon::pytorch {
namespace {

using c10::CachingDeviceAllocator::DeviceStats;

constexpr auto all_sizes = static_cast<size_t>(c10::CachingAllocator::StatType::AGGREGATE);

// What tensors hold, which is less than the pool counts: that has scratch memory too.
class Ledger {
 public:
  // Never destroyed, since tensors may outlive static objects.
  static Ledger& instance() {
    static auto* const ledger = new Ledger;
    return *ledger;
  }

  template <typename Change>
  DeviceStats update(c10::DeviceIndex device, const Change& change) {
    const std::lock_guard lock(mutex_);
    change(by_device_[device]);
    return by_device_[device];
  }

  void add(c10::DeviceIndex device, size_t size) {
    const std::lock_guard lock(mutex_);
    DeviceStats& stats = by_device_[device];
    stats.allocation[all_sizes].increase(1);
    stats.allocated_bytes[all_sizes].increase(size);
  }

  void remove(c10::DeviceIndex device, size_t size) {
    const std::lock_guard lock(mutex_);
    DeviceStats& stats = by_device_[device];
    stats.allocation[all_sizes].decrease(1);
    stats.allocated_bytes[all_sizes].decrease(size);
  }

 private:
  std::mutex mutex_;
  std::map<c10::DeviceIndex, DeviceStats> by_device_;
};

struct Block {
  Memory memory;
  size_t size;
  c10::DeviceIndex device;
};

void free_block(void* context) {
  if (const std::unique_ptr<Block> block{static_cast<Block*>(context)}) {
    Ledger::instance().remove(block->device, block->size);
  }
}

c10::DataPtr allocate_block(c10::DeviceIndex device, size_t size, std::string_view what) {
  const Device& owner = device_at(device);
  if (size == 0) {
    return {nullptr, nullptr, free_block, {device_type, device}};
  }
  Memory memory = on_stream(current_stream(device), what, [&](const Stream& stream) {
    return Memory(owner, size, TN_MEMORY_DEVICE, stream.get());
  });
  void* address = reinterpret_cast<void*>(memory.query("address").integer());
  Ledger::instance().add(device, size);
  return {address, new Block{std::move(memory), size, device}, free_block, {device_type, device}};
}

Place find_place(c10::DeviceIndex device, const void* address) {
  try {
    return adapter::find_place(device_at(device), address);
  } catch (const Error&) {
    TORCH_CHECK(false, "the tensor's storage is empty, or was not allocated by Tenon");
  }
}

// PyTorch also wraps bare addresses, as when it pickles a storage or slices one.
Place place_at(const c10::DataPtr& pointer) {
  const auto* block = pointer.cast_context<Block>(free_block);
  return block != nullptr ? Place{block->memory, 0}
                          : find_place(index_of(pointer.device()), pointer.get());
}

void copy_bytes(c10::DeviceIndex device, const Place& to, const Place& from, size_t size,
                std::string_view what) {
  on_stream(current_stream(device), what, [&](const Stream& stream) {
    stream.copy(to.memory, to.offset, from.memory, from.offset, size);
  });
}

size_t pool_bytes(c10::DeviceIndex device, const char* property) {
  return is_open(device) ? static_cast<size_t>(device_at(device).query(property).integer()) : 0;
}

class PoolAllocator final : public c10::DeviceAllocator {
 public:
  c10::DataPtr allocate(size_t size) override {
    return allocate_block(current_device(), size, "allocating a storage");
  }

  void copy_data(void* target, const void* source, size_t size) const override {
    const c10::DeviceIndex device = current_device();
    copy_bytes(device, find_place(device, target), find_place(device, source), size,
               "cloning a storage");
  }

  bool initialized() override { return true; }

  void emptyCache(c10::MempoolId_t /*pool*/) override {
    if (is_open(current_device())) {
      device_at(current_device()).trim();
    }
  }

  // Work in flight holds its memory, on whichever stream it is.
  void recordStream(const c10::DataPtr& /*pointer*/, c10::Stream /*stream*/) override {}

  DeviceStats getDeviceStats(c10::DeviceIndex device) override {
    const auto reserved = static_cast<int64_t>(pool_bytes(device, "memory.in_use") +
                                               pool_bytes(device, "memory.cached"));
    const auto peak = static_cast<int64_t>(pool_bytes(device, "memory.peak"));
    return Ledger::instance().update(device, [&](DeviceStats& stats) {
      auto& bytes = stats.reserved_bytes[all_sizes];
      bytes.current = reserved;
      bytes.peak = std::max({bytes.peak, reserved, peak});
    });
  }

  void resetAccumulatedStats(c10::DeviceIndex device) override {
    Ledger::instance().update(device, [](DeviceStats& stats) {
      stats.allocation[all_sizes].reset_accumulated();
      stats.allocated_bytes[all_sizes].reset_accumulated();
    });
  }

  void resetPeakStats(c10::DeviceIndex device) override {
    Ledger::instance().update(device, [](DeviceStats& stats) {
      stats.allocation[all_sizes].reset_peak();
      stats.allocated_bytes[all_sizes].reset_peak();
    });
  }

  std::pair<size_t, size_t> getMemoryInfo(c10::DeviceIndex device) override {
    const auto limit = static_cast<size_t>(device_at(device).query("memory.limit").integer());
    return {limit - pool_bytes(device, "memory.in_use"), limit};
  }
};

// Pinned memory serves every device, so it all comes from the first.
class PinnedAllocator final : public c10::Allocator {
 public:
  c10::DataPtr allocate(size_t size) override {
    try {
      const Memory memory(device_at(0), std::max<size_t>(size, 1), TN_MEMORY_PINNED);
      void* address = memory.host_span().data();
      tn_retain(memory.get());
      return {address, memory.get(), tn_release, c10::DeviceType::CPU};
    } catch (const Error& error) {
      raise(error, "aten::pin_memory");
    }
  }

  void copy_data(void* target, const void* source, size_t size) const override {
    std::memcpy(target, source, size);
  }
};

}  // namespace

c10::DeviceAllocator& device_allocator() {
  static auto* const allocator = new PoolAllocator;
  return *allocator;
}

c10::Allocator& pinned_allocator() {
  static auto* const allocator = new PinnedAllocator;
  return *allocator;
}

bool is_pinned(const void* address) {
  tn_memory* memory = nullptr;
  uint64_t offset = 0;
  return is_open(0) &&
         tn_memory_find(device_at(0).get(), reinterpret_cast<uint64_t>(address), &memory,
                        &offset) == TN_OK &&
         Memory::adopt(memory).query("kind").integer() == TN_MEMORY_PINNED;
}

c10::Storage new_storage(c10::DeviceIndex device, size_t size, std::string_view what) {
  return {c10::Storage::use_byte_size_t(), size, allocate_block(device, size, what),
          &device_allocator(), /*resizable=*/true};
}

void resize_storage(const c10::Storage& storage, size_t size, std::string_view what) {
  TORCH_CHECK(storage.resizable(), what, ": the storage is not resizable");
  const c10::DeviceIndex device = storage.device().index();
  c10::DataPtr fresh = allocate_block(device, size, what);
  if (const size_t kept = std::min(size, storage.nbytes()); kept != 0) {
    copy_bytes(device, place_at(fresh), place_at(storage.data_ptr()), kept, what);
  }
  storage.set_data_ptr_noswap(std::move(fresh));
  storage.set_nbytes(size);
}

Place place_of(const at::TensorBase& tensor) {
  Place place = place_at(tensor.storage().data_ptr());
  place.offset += static_cast<uint64_t>(tensor.storage_offset()) * tensor.itemsize();
  return place;
}

uint64_t span_of(const at::TensorBase& tensor) {
  return at::detail::computeStorageNbytes(tensor.sizes(), tensor.strides(), tensor.itemsize());
}

}  // namespace tenon::pytorch
