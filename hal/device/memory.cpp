#include "hal/device/memory.h"

#include <sys/mman.h>

#include "hal/base/arithmetic.h"
#include "hal/base/fork.h"
#include "hal/device/stream.h"

namespace tenon::hal {
namespace {

uint64_t find_real_address(const DriverDevice& device, const Block& block) {
  const auto buffer_address = device.extensions().native_handles.buffer_address;
  if (block.host != nullptr || buffer_address == nullptr) {
    return reinterpret_cast<uint64_t>(block.host);
  }
  return device.ask(buffer_address, block.buffer);
}

// Calls the importer's release function when destroyed, but only once the import has succeeded.
struct ImportOwner {
  ImportOwner() = default;
  ImportOwner(const ImportOwner&) = delete;
  ImportOwner& operator=(const ImportOwner&) = delete;
  ~ImportOwner() {
    if (request.release != nullptr) {
      request.release(request.user);
    }
  }

  tn_import request{};
};

Allocation import_allocation(const DriverDevice& device, const tn_import& request) {
  const DriverDevice::Extensions& extensions = device.extensions();
  Allocation allocation{.size = static_cast<int64_t>(request.byte_count)};
  if (request.host_address != nullptr) {
    if (!device.is_host_addressable()) {
      unsupported("{} cannot use host memory in place; allocate and write", device.info().name);
    }
    device.call(extensions.host_memory.import_host, request.host_address, request.byte_count,
                &allocation.buffer);
    allocation.host = static_cast<std::byte*>(request.host_address);
    return allocation;
  }
  if (request.native_handle == 0) {
    invalid("the import has neither a host_address nor a native_handle");
  }
  if (extensions.native_handles.import_buffer == nullptr) {
    unsupported("{} cannot import native buffers", device.info().name);
  }
  device.call(extensions.native_handles.import_buffer, request.native_handle, request.byte_count,
              &allocation.buffer);
  return allocation;
}

}  // namespace

Ref<Memory> Memory::allocate(Device& device, Stream* stream, uint32_t kind, uint64_t size) {
  if (kind > TN_MEMORY_SHARED) {
    invalid("memory of kind {} cannot be allocated", kind);
  }
  if (kind == TN_MEMORY_SHARED && !device.driver()->is_host_addressable()) {
    unsupported("{} has no memory that the host shares", device.name());
  }
  if (stream != nullptr) {
    stream->require_own("the device that allocates", device);
  }
  if (size > uint64_t{largest_size}) {
    fail(TN_ERROR_OUT_OF_MEMORY, "cannot allocate {} bytes on {}: no device has so many", size,
         device.name());
  }
  const auto bytes = static_cast<int64_t>(size);
  Pool& pool = kind == TN_MEMORY_PINNED ? device.pinned_pool() : device.pool();
  // The host reaches pinned memory outside any stream's order, so that is never reused early.
  if (stream != nullptr && kind != TN_MEMORY_PINNED) {
    if (std::shared_ptr<Block> block = pool.take_from_stream(bytes, stream->id())) {
      auto memory = make_ref<Memory>(device, kind, bytes, std::move(block));
      memory->predecessor_ = stream->mark();
      memory->predecessor_stream_ = stream->id();
      memory->generation_ = process_generation();
      return memory;
    }
  }
  return device.with_memory_reclaimed(
      [&] { return make_ref<Memory>(device, kind, bytes, pool.take(bytes)); });
}

Ref<Memory> Memory::import(Device& device, const tn_import& request) {
  if (request.byte_count > uint64_t{largest_size}) {
    invalid("an import of {} bytes is larger than any memory", request.byte_count);
  }
  auto owner = std::make_shared<ImportOwner>();
  const Allocation allocation = import_allocation(*device.driver(), request);
  auto memory = make_ref<Memory>(device, TN_MEMORY_IMPORTED, allocation.size,
                                 adopt_buffer(device.driver(), allocation, owner));
  owner->request = request;
  return memory;
}

Memory::Memory(Device& device, uint32_t kind, int64_t size, std::shared_ptr<Block> block)
    : DeviceObject(object_kind, device),
      kind_(kind),
      size_(size),
      block_(std::move(block)),
      real_address_(kind == TN_MEMORY_PINNED ? reinterpret_cast<uint64_t>(block_->host)
                                             : find_real_address(*device.driver(), *block_)) {}

Memory::~Memory() {
  if (published_address_ != 0) {
    device().addresses().erase(published_address_, *this);
    unreserve(published_address_);
  }
  if (kind_ != TN_MEMORY_IMPORTED) {
    Pool& pool = kind_ == TN_MEMORY_PINNED ? device().pinned_pool() : device().pool();
    pool.abandon(std::move(block_));
  }
}

void Memory::check_range(std::string_view role, uint64_t offset, uint64_t size) const {
  const auto available = static_cast<uint64_t>(size_);
  if (offset > available || size > available - offset) {
    invalid("{} bytes at offset {} run past the end of {}, which has {}", size, offset, role,
            size_);
  }
}

void Memory::unreserve(uint64_t address) const {
  if (real_address_ == 0) {
    munmap(reinterpret_cast<void*>(address), range_size());  // NOLINT(*-int-to-ptr)
  }
}

// Done on first request, since most memory is never looked up.
uint64_t Memory::publish_address() {
  const std::lock_guard lock(address_mutex_);
  if (published_address_ != 0) {
    return published_address_;
  }
  uint64_t address = real_address_;
  if (address == 0) {
    void* reserved =
        mmap(nullptr, range_size(), PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (reserved == MAP_FAILED) {
      fail(TN_ERROR_OUT_OF_MEMORY, "cannot reserve addresses for {} bytes", size_);
    }
    address = reinterpret_cast<uint64_t>(reserved);
  }
  try {
    device().addresses().insert(address, range_size(), *this);
  } catch (const std::bad_alloc&) {
    unreserve(address);
    throw;
  }
  published_address_ = address;
  return address;
}

std::optional<Value> Memory::property(std::string_view name) {
  if (name == "size") {
    return size_;
  }
  if (name == "kind") {
    return int64_t{kind_};
  }
  if (name == "address") {
    return static_cast<int64_t>(publish_address());
  }
  if (name == "host_address") {
    return block_->host == nullptr ? 0 : static_cast<int64_t>(publish_address());
  }
  if (name == "native_handle") {
    const DriverDevice& driver = *device().driver();
    const auto buffer_handle = driver.extensions().native_handles.buffer_handle;
    if (buffer_handle == nullptr || kind_ == TN_MEMORY_PINNED) {
      unsupported("this memory of {} has no native handle", device().name());
    }
    if (real_address_ != 0) {
      publish_address();  // the handle may be that address
    }
    return static_cast<int64_t>(driver.ask(buffer_handle, block_->buffer));
  }
  return std::nullopt;
}

}  // namespace tenon::hal
