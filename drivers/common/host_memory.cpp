#include "drivers/common/host_memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "drivers/common/errors.h"

namespace tenon::driver::host_memory {
namespace {

constexpr uint64_t cache_line = 64;
// From this size a buffer is whole pages of a mapping, so that freeing it shrinks the process.
constexpr uint64_t mapping_threshold = uint64_t{256} << 10;
// Huge pages make weights stream faster, but most weights are smaller than one. So buffers up to a
// quarter of a slab are cut from it in turn. Each is still unmapped by itself.
constexpr uint64_t slab_size = uint64_t{32} << 20;
constexpr uint64_t huge_page = uint64_t{2} << 20;

// The start of what is left of the current slab. A lock could be caught held by a fork.
std::atomic<std::byte*> slab_rest{nullptr};

uint64_t round_up(uint64_t size, uint64_t step) {
  return (size + step - 1) / step * step;
}

uint64_t bytes_to_boundary(const std::byte* place, uint64_t alignment) {
  const auto address = reinterpret_cast<uintptr_t>(place);
  return round_up(address, alignment) - address;
}

void unmap(std::byte* start, uint64_t size) {
  if (size > 0) {
    munmap(start, size);
  }
}

std::byte* map_aligned(uint64_t size, uint64_t alignment) {
  void* mapping =
      mmap(nullptr, size + alignment, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (mapping == MAP_FAILED) {
    return nullptr;
  }
  auto* start = static_cast<std::byte*>(mapping);
  const uint64_t slack = bytes_to_boundary(start, alignment);
  unmap(start, slack);
  unmap(start + slack + size, alignment - slack);
  madvise(start + slack, size, MADV_HUGEPAGE);  // only a wish
  return start + slack;
}

// Slabs are aligned to their size, so an address alone tells how much is left.
std::byte* cut_from_slab(uint64_t size) {
  std::byte* start = slab_rest.exchange(nullptr);
  if (bytes_to_boundary(start, slab_size) < size) {
    unmap(start, bytes_to_boundary(start, slab_size));
    start = map_aligned(slab_size, slab_size);
  }
  if (start != nullptr) {
    std::byte* other_threads_rest = slab_rest.exchange(start + size);
    unmap(other_threads_rest, bytes_to_boundary(other_threads_rest, slab_size));
  }
  return start;
}

void* obtain(uint64_t size) {
  if (size < mapping_threshold) {
    return std::aligned_alloc(cache_line, round_up(size, cache_line));
  }
  if (size > PTRDIFF_MAX) {
    return nullptr;
  }
  const uint64_t pages = round_up(size, sysconf(_SC_PAGESIZE));
  return pages <= slab_size / 4 ? cut_from_slab(pages) : map_aligned(pages, huge_page);
}

void* host_address(tn_driver_device* /*device*/, tn_driver_buffer* buffer) {
  return buffer->data;
}

tn_status import_host(tn_driver_device* /*device*/, void* address, uint64_t size,
                      tn_driver_buffer** out_buffer) {
  return guarded(
      [&] { *out_buffer = new tn_driver_buffer{static_cast<std::byte*>(address), size, false}; });
}

}  // namespace

tn_status allocate(tn_driver_device* /*device*/, uint64_t size, tn_driver_buffer** out_buffer) {
  return guarded([&] {
    auto buffer = std::make_unique<tn_driver_buffer>(nullptr, size, true);
    buffer->data = static_cast<std::byte*>(obtain(size));
    if (buffer->data == nullptr) {
      fail(TN_ERROR_OUT_OF_MEMORY, "the host cannot provide {} bytes", size);
    }
    *out_buffer = buffer.release();
  });
}

void free(tn_driver_device* /*device*/, tn_driver_buffer* buffer) {
  if (buffer->owned && buffer->size < mapping_threshold) {
    std::free(buffer->data);
  } else if (buffer->owned) {
    munmap(buffer->data, buffer->size);
  }
  delete buffer;
}

tn_status write(tn_driver_device* /*device*/, tn_driver_stream* /*stream*/,
                tn_driver_binding target, const void* source, uint64_t size) {
  std::memcpy(address(target), source, size);
  return TN_OK;
}

tn_status read(tn_driver_device* /*device*/, tn_driver_stream* /*stream*/, tn_driver_binding source,
               void* target, uint64_t size) {
  std::memcpy(target, address(source), size);
  return TN_OK;
}

tn_status copy(tn_driver_device* /*device*/, tn_driver_stream* /*stream*/, tn_driver_binding target,
               tn_driver_binding source, uint64_t size) {
  std::memcpy(address(target), address(source), size);
  return TN_OK;
}

const tn_host_memory_extension extension{sizeof(extension), host_address, import_host};

}  // namespace tenon::driver::host_memory
