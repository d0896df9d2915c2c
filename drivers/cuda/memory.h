// Device and pinned memory, the copies between them, and their exchange with other CUDA code.
#pragma once

#include <tenon/driver.h>

namespace tenon::cuda {

extern const tn_pinned_memory_extension pinned_memory;

tn_status allocate(tn_driver_device* device, uint64_t size, tn_driver_buffer** out_buffer);
void free(tn_driver_device* device, tn_driver_buffer* buffer);
tn_status write(tn_driver_device* device, tn_driver_stream* stream, tn_driver_binding target,
                const void* source, uint64_t size);
tn_status read(tn_driver_device* device, tn_driver_stream* stream, tn_driver_binding source,
               void* target, uint64_t size);
tn_status copy(tn_driver_device* device, tn_driver_stream* stream, tn_driver_binding target,
               tn_driver_binding source, uint64_t size);

uint64_t buffer_address(tn_driver_device* device, tn_driver_buffer* buffer);
tn_status import_buffer(tn_driver_device* device, uint64_t handle, uint64_t size,
                        tn_driver_buffer** out_buffer);

}  // namespace tenon::cuda
