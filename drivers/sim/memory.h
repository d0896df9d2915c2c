// Device memory, pinned host memory, and the transfers between them.
#pragma once

#include <tenon/driver.h>

#include <cstddef>
#include <memory>
#include <span>

#include "drivers/common/dtypes.h"

namespace tenon::sim {

using driver::element_size;

class Device;

// NaN as any float, and neither false nor true as a bool.
inline constexpr std::byte poison{0xFF};

// Storage that starts out poisoned.
class Buffer {
 public:
  explicit Buffer(uint64_t size);
  Buffer(const Buffer&) = delete;
  Buffer& operator=(const Buffer&) = delete;
  ~Buffer();

  std::span<std::byte> bytes() const { return bytes_; }
  void spoil() const;

 private:
  std::span<std::byte> bytes_;
};

// Part of a buffer, which counts as in use while this lives.
struct Range {
  std::shared_ptr<Buffer> buffer;
  std::span<std::byte> bytes;
};

// It is a breach if the range does not lie inside a live buffer of the device.
Range resolve(Device& device, tn_driver_binding binding, uint64_t size, const char* role);

// Device memory that the driver keeps for itself, with no handle. The device must outlive it.
std::shared_ptr<Buffer> allocate_constant(Device& device, uint64_t size);

tn_status allocate(tn_driver_device* handle, uint64_t size, tn_driver_buffer** out_buffer);
void free(tn_driver_device* handle, tn_driver_buffer* buffer);
tn_status write(tn_driver_device* handle, tn_driver_stream* stream, tn_driver_binding target,
                const void* source, uint64_t size);
tn_status read(tn_driver_device* handle, tn_driver_stream* stream, tn_driver_binding source,
               void* target, uint64_t size);
tn_status copy(tn_driver_device* handle, tn_driver_stream* stream, tn_driver_binding target,
               tn_driver_binding source, uint64_t size);

extern const tn_pinned_memory_extension pinned_memory_extension;

}  // namespace tenon::sim
