#include "drivers/common/host_memory.h"

#include <sys/mman.h>

#include <cstdlib>
#include <cstring>
#include <memory>

#include "drivers/common/errors.h"

namespace tenon::driver::host_memory {
namespace {

constexpr uint64_t cache_line = 64;
// From this size a buffer is a mapping of its own, so that freeing it shrinks the process and huge
// pages can back it.
constexpr uint64_t mapping_threshold = uint64_t{256} << 10;

void* obtain(uint64_t size) {
  if (size < mapping_threshold) {
    return std::aligned_alloc(cache_line, (size + cache_line - 1) / cache_line * cache_line);
  }
  void* data = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return data == MAP_FAILED ? nullptr : data;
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
