#include "drivers/cuda/memory.h"

#include "drivers/cuda/device.h"

namespace tenon::cuda {
namespace {

// Offsets are multiples of the element, so a buffer must start on the largest.
constexpr uint64_t import_alignment = 8;

// Portable, since the runtime may use it on another device's stream.
tn_status allocate_pinned(tn_driver_device* device, uint64_t size, void** out_address) {
  return device->run(
      [&] { call(driver_api().allocate_host, out_address, size, host_alloc_portable); });
}

void free_pinned(tn_driver_device* device, void* memory) {
  device->clean_up([&] { call(driver_api().free_host, memory); });
}

bool is_on_device(const tn_driver_device& device, Address byte) {
  int ordinal = -1;
  const Result result =
      driver_api().pointer_attribute(&ordinal, PointerAttribute::device_ordinal, byte);
  return result == Result::success && ordinal == device.ordinal;
}

}  // namespace

const tn_pinned_memory_extension pinned_memory{sizeof pinned_memory, allocate_pinned, free_pinned};

tn_status allocate(tn_driver_device* device, uint64_t size, tn_driver_buffer** out_buffer) {
  return device->run([&] {
    auto buffer = std::make_unique<tn_driver_buffer>(tn_driver_buffer{0, true});
    call(driver_api().allocate, &buffer->address, size);
    *out_buffer = buffer.release();
  });
}

void free(tn_driver_device* device, tn_driver_buffer* buffer) {
  if (buffer->owned) {
    device->clean_up([&] { call(driver_api().free, buffer->address); });
  }
  delete buffer;
}

tn_status write(tn_driver_device* device, tn_driver_stream* stream, tn_driver_binding target,
                const void* source, uint64_t size) {
  return device->submit(stream, [&](Stream handle) {
    call(driver_api().write, address(target), source, size, handle);
  });
}

tn_status read(tn_driver_device* device, tn_driver_stream* stream, tn_driver_binding source,
               void* target, uint64_t size) {
  return device->submit(stream, [&](Stream handle) {
    call(driver_api().read, target, address(source), size, handle);
  });
}

tn_status copy(tn_driver_device* device, tn_driver_stream* stream, tn_driver_binding target,
               tn_driver_binding source, uint64_t size) {
  return device->submit(stream, [&](Stream handle) {
    call(driver_api().copy, address(target), address(source), size, handle);
  });
}

uint64_t buffer_address(tn_driver_device* /*device*/, tn_driver_buffer* buffer) {
  return buffer->address;
}

// Only the two ends are checked: a range may span several mappings of the virtual memory API.
tn_status import_buffer(tn_driver_device* device, uint64_t handle, uint64_t size,
                        tn_driver_buffer** out_buffer) {
  return device->run([&] {
    if (!is_on_device(*device, handle) || (size > 0 && !is_on_device(*device, handle + size - 1))) {
      driver::fail(TN_ERROR_INVALID_ARGUMENT,
                   "the {} bytes at {:#x} are not memory of CUDA device {}", size, handle,
                   device->ordinal);
    }
    if (handle % import_alignment != 0) {
      driver::unsupported("the address {:#x} is not a multiple of {}", handle, import_alignment);
    }
    *out_buffer = new tn_driver_buffer{handle, false};
  });
}

}  // namespace tenon::cuda
