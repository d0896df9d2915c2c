// The memory functions of a synchronous driver that computes on the host's own memory.
#pragma once

#include <tenon/driver.h>

#include <cstddef>

struct tn_driver_buffer {
  std::byte* data;
  uint64_t size;
  bool owned;
};

namespace tenon::driver::host_memory {

inline std::byte* address(tn_driver_binding binding) {
  return binding.buffer == nullptr ? nullptr : binding.buffer->data + binding.offset;
}

// Buffers start on a cache line.
tn_status allocate(tn_driver_device* device, uint64_t size, tn_driver_buffer** out_buffer);
void free(tn_driver_device* device, tn_driver_buffer* buffer);
tn_status write(tn_driver_device* device, tn_driver_stream* stream, tn_driver_binding target,
                const void* source, uint64_t size);
tn_status read(tn_driver_device* device, tn_driver_stream* stream, tn_driver_binding source,
               void* target, uint64_t size);
tn_status copy(tn_driver_device* device, tn_driver_stream* stream, tn_driver_binding target,
               tn_driver_binding source, uint64_t size);

extern const tn_host_memory_extension extension;

}  // namespace tenon::driver::host_memory
