#include "drivers/sim/memory.h"

#include <algorithm>
#include <cstring>
#include <map>

#include "drivers/sim/device.h"

namespace tenon::sim {
namespace {

constexpr std::align_val_t storage_alignment{64};

// Pinned memory is one table for the process, since any device may copy to any other's.
class PinnedBlocks {
 public:
  // It is never destroyed: an application may free memory from a static destructor.
  static PinnedBlocks& instance() {
    static auto* blocks = new PinnedBlocks;
    return *blocks;
  }

  void add(const Device& owner, const std::shared_ptr<Buffer>& buffer) {
    const std::lock_guard lock(mutex_);
    blocks_.emplace(buffer->bytes().data(), Block{&owner, buffer});
  }

  // Null unless one block holds the whole range.
  std::shared_ptr<Buffer> find(const void* address, uint64_t size) const {
    const auto* start = static_cast<const std::byte*>(address);
    const std::lock_guard lock(mutex_);
    const auto after = blocks_.upper_bound(start);
    if (after == blocks_.begin()) {
      return nullptr;
    }
    const std::shared_ptr<Buffer>& buffer = std::prev(after)->second.buffer;
    return std::less_equal()(start + size, std::to_address(buffer->bytes().end())) ? buffer
                                                                                   : nullptr;
  }

  std::shared_ptr<Buffer> remove(const Device& owner, const void* address) {
    const std::lock_guard lock(mutex_);
    const auto found = blocks_.find(static_cast<const std::byte*>(address));
    if (found == blocks_.end() || found->second.owner != &owner) {
      return nullptr;
    }
    return std::move(blocks_.extract(found).mapped().buffer);
  }

 private:
  struct Block {
    const Device* owner;
    std::shared_ptr<Buffer> buffer;
  };

  mutable std::mutex mutex_;
  std::map<const std::byte*, Block> blocks_;
};

void check_allocation(Device& device, uint64_t size) {
  if (size == 0) {
    device.ledger.breach("an allocation has no bytes");
  }
  if (device.strikes(device.options.fail_allocation)) {
    throw driver::Failure(TN_ERROR_OUT_OF_MEMORY, "injected failure of an allocation",
                          injected_code);
  }
  if (size > device.options.memory_size) {
    driver::fail(TN_ERROR_OUT_OF_MEMORY, "{} bytes are more than the device's {}", size,
                 device.options.memory_size);
  }
}

// Counts a new buffer, and gives it to `keep`. Whoever frees it takes its size off `bytes_in_use`.
template <typename Keep>
auto take_device_memory(Device& device, uint64_t size, const Keep& keep) {
  check_allocation(device, size);
  const uint64_t taken = device.bytes_in_use.fetch_add(size);
  try {
    if (taken + size > device.options.memory_size) {
      driver::fail(TN_ERROR_OUT_OF_MEMORY, "{} bytes do not fit: {} of {} are in use", size, taken,
                   device.options.memory_size);
    }
    return keep(std::make_unique<Buffer>(size));
  } catch (...) {
    device.bytes_in_use -= size;
    throw;
  }
}

// The block that a transfer's host side lies in, to be held while the transfer is in flight.
std::shared_ptr<Buffer> hold_host(Device& device, tn_driver_stream* stream, const void* address,
                                  uint64_t size) {
  if (address == nullptr) {
    device.ledger.breach("a transfer's host address is null");
  }
  std::shared_ptr<Buffer> block = PinnedBlocks::instance().find(address, size);
  if (!block && stream != nullptr && device.profile.pinned_copies) {
    device.ledger.breach("a transfer of {} bytes on a stream uses host memory that is not pinned",
                         size);
  }
  return block;
}

tn_status allocate_pinned(tn_driver_device* handle, uint64_t size, void** out_address) {
  return serve(handle, [&](Device& device) {
    check_allocation(device, size);
    const auto buffer = std::make_shared<Buffer>(size);
    PinnedBlocks::instance().add(device, buffer);
    device.ledger.add(Count::pinned, 1);
    *out_address = buffer->bytes().data();
  });
}

void free_pinned(tn_driver_device* handle, void* address) {
  serve_release(handle, [&](Device& device) {
    const std::shared_ptr<Buffer> buffer = PinnedBlocks::instance().remove(device, address);
    if (!buffer) {
      device.ledger.breach("the pinned memory is null, freed or of another device");
    }
    device.ledger.add(Count::pinned, -1);
    device.expect_unused(buffer.use_count() > 1, "pinned memory is freed while work still uses it");
    buffer->spoil();
  });
}

}  // namespace

Buffer::Buffer(uint64_t size)
    : bytes_(static_cast<std::byte*>(operator new(size, storage_alignment)), size) {
  spoil();
}

Buffer::~Buffer() {
  operator delete(bytes_.data(), storage_alignment);
}

void Buffer::spoil() const {
  std::memset(bytes_.data(), std::to_integer<int>(poison), bytes_.size());
}

Range resolve(Device& device, tn_driver_binding binding, uint64_t size, const char* role) {
  std::shared_ptr<Buffer> buffer = device.buffers.find(binding.buffer);
  const std::span<std::byte> bytes = buffer->bytes();
  if (size == 0) {
    device.ledger.breach("{} has no bytes", role);
  }
  if (binding.offset > bytes.size() || size > bytes.size() - binding.offset) {
    device.ledger.breach("{} takes {} bytes from offset {} of a buffer of {}", role, size,
                         binding.offset, bytes.size());
  }
  return {std::move(buffer), bytes.subspan(binding.offset, size)};
}

std::shared_ptr<Buffer> allocate_constant(Device& device, uint64_t size) {
  std::unique_ptr<Buffer> buffer =
      take_device_memory(device, size, [](std::unique_ptr<Buffer> made) { return made; });
  device.ledger.add(Count::constants, 1);
  return {buffer.release(), [&device, size](const Buffer* freed) {
            device.ledger.add(Count::constants, -1);
            device.bytes_in_use -= size;
            delete freed;
          }};
}

tn_status allocate(tn_driver_device* handle, uint64_t size, tn_driver_buffer** out_buffer) {
  return serve(handle, [&](Device& device) {
    *out_buffer = take_device_memory(device, size, [&](std::unique_ptr<Buffer> buffer) {
      return device.buffers.add(std::move(buffer));
    });
  });
}

void free(tn_driver_device* handle, tn_driver_buffer* buffer) {
  serve_release(handle, [&](Device& device) {
    const std::shared_ptr<Buffer> freed = device.buffers.remove(buffer);
    device.bytes_in_use -= freed->bytes().size();
    device.expect_unused(freed.use_count() > 1, "a buffer is freed while work still uses it");
    freed->spoil();
  });
}

tn_status write(tn_driver_device* handle, tn_driver_stream* stream, tn_driver_binding target,
                const void* source, uint64_t size) {
  return serve(handle, [&](Device& device) {
    Range range = resolve(device, target, size, "the target of a write");
    device.submit(
        stream, "a write", device.options.fail_transfer,
        [range = std::move(range), source, held = hold_host(device, stream, source, size)] {
          std::memcpy(range.bytes.data(), source, range.bytes.size());
        });
  });
}

tn_status read(tn_driver_device* handle, tn_driver_stream* stream, tn_driver_binding source,
               void* target, uint64_t size) {
  return serve(handle, [&](Device& device) {
    Range range = resolve(device, source, size, "the source of a read");
    device.submit(
        stream, "a read", device.options.fail_transfer,
        [range = std::move(range), target, held = hold_host(device, stream, target, size)] {
          std::memcpy(target, range.bytes.data(), range.bytes.size());
        });
  });
}

tn_status copy(tn_driver_device* handle, tn_driver_stream* stream, tn_driver_binding target,
               tn_driver_binding source, uint64_t size) {
  return serve(handle, [&](Device& device) {
    Range to = resolve(device, target, size, "the target of a copy");
    Range from = resolve(device, source, size, "the source of a copy");
    const auto [low, high] = std::minmax(target.offset, source.offset);
    if (target.buffer == source.buffer && high - low < size) {
      device.ledger.breach("a copy of {} bytes from offset {} to {} overlaps itself", size,
                           source.offset, target.offset);
    }
    if (stream != nullptr && (low | high) % device.profile.copy_alignment != 0) {
      device.ledger.breach("a copy on a stream, from offset {} to {}, is not aligned to {} bytes",
                           source.offset, target.offset, device.profile.copy_alignment);
    }
    device.submit(stream, "a copy", device.options.fail_transfer,
                  [to = std::move(to), from = std::move(from)] {
                    std::memcpy(to.bytes.data(), from.bytes.data(), to.bytes.size());
                  });
  });
}

const tn_pinned_memory_extension pinned_memory_extension{sizeof(pinned_memory_extension),
                                                         allocate_pinned, free_pinned};

}  // namespace tenon::sim
