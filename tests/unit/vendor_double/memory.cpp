#include "tests/unit/vendor_double/memory.h"

#include <cstdlib>
#include <cstring>

#include "tests/unit/vendor_double/machine.h"

namespace tenon::vendor_double {
namespace {

// It is kept under its address. Pinned memory belongs to no device.
struct Allocation : Object {
  uintptr_t start = 0;
  uint64_t size = 0;
  std::shared_ptr<std::byte> storage;
};

// As the vendors align pinned memory.
constexpr size_t host_alignment = 64;

// Past the address space of a process, on x86-64 and on AArch64.
uintptr_t next_device_address = uintptr_t{0xA0} << 48;

std::unique_ptr<Allocation> poisoned(const char* kind, int device, uint64_t size) {
  require(size > 0, "a size must be positive");
  auto allocation = std::make_unique<Allocation>();
  allocation->kind = kind;
  allocation->device = device;
  allocation->size = size;
  void* bytes = nullptr;
  require(posix_memalign(&bytes, host_alignment, size) == 0, "the double must fit in the host");
  allocation->storage.reset(static_cast<std::byte*>(bytes), std::free);
  std::memset(allocation->storage.get(), 0xFF, size);
  return allocation;
}

void* keep(std::unique_ptr<Allocation> allocation, uintptr_t start) {
  void* handle = reinterpret_cast<void*>(start);
  allocation->start = start;
  objects()[handle] = std::move(allocation);
  return handle;
}

const Allocation* allocation_of(const void* start, uint64_t size) {
  auto found = objects().upper_bound(start);
  if (found == objects().begin()) {
    return nullptr;
  }
  const auto* allocation = dynamic_cast<const Allocation*>((--found)->second.get());
  if (allocation == nullptr) {
    return nullptr;
  }
  const uint64_t offset = reinterpret_cast<uintptr_t>(start) - allocation->start;
  return offset < allocation->size && size <= allocation->size - offset ? allocation : nullptr;
}

void release(int device, const void* start) {
  const Allocation* allocation = allocation_of(start, 1);
  require(allocation != nullptr && allocation->device == device &&
              allocation->start == reinterpret_cast<uintptr_t>(start),
          "what is freed must be the start of a live allocation of that kind and device");
  objects().erase(start);
}

}  // namespace

void* allocate_device(int device, uint64_t size, uint64_t alignment) {
  const uintptr_t start = ((next_device_address / (2 * alignment) + 1) * 2 + 1) * alignment;
  next_device_address = start + size;
  return keep(poisoned("device memory", device, size), start);
}

void free_device(int device, const void* start) {
  release(device, start);
}

uint64_t allocated_bytes(int device) {
  uint64_t total = 0;
  for (const auto& [handle, object] : objects()) {
    const auto* allocation = dynamic_cast<const Allocation*>(object.get());
    total += allocation != nullptr && allocation->device == device ? allocation->size : 0;
  }
  return total;
}

int device_at(const void* address) {
  const Allocation* allocation = allocation_of(address, 1);
  return allocation == nullptr ? no_device : allocation->device;
}

std::byte* device_bytes(int device, const void* start, uint64_t size) {
  const Allocation* allocation = allocation_of(start, size);
  require(allocation != nullptr && allocation->device == device,
          "a device range, with its padding, must lie in one live allocation of the device");
  return allocation->storage.get() + (reinterpret_cast<uintptr_t>(start) - allocation->start);
}

void* allocate_pinned(uint64_t size) {
  std::unique_ptr<Allocation> allocation = poisoned("pinned memory", no_device, size);
  const auto start = reinterpret_cast<uintptr_t>(allocation->storage.get());
  return keep(std::move(allocation), start);
}

void free_pinned(const void* start) {
  release(no_device, start);
}

bool is_pinned(const void* start, uint64_t size) {
  const Allocation* allocation = allocation_of(start, size);
  return allocation != nullptr && allocation->device == no_device;
}

}  // namespace tenon::vendor_double
