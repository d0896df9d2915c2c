#include "drivers/opencl/memory.h"

#include "drivers/opencl/device.h"

namespace tenon::opencl {
namespace {

using driver::fail;
using driver::guarded;

// A platform may accept any buffer and fail at its first use, where the failure can no longer be
// recovered from. So the driver keeps the count, and has the buffer placed at once.
void charge(tn_driver_device& device, uint64_t size) {
  if (size > device.largest_allocation) {
    fail(TN_ERROR_OUT_OF_MEMORY, "{} bytes is more than the device's largest allocation, {} bytes",
         size, device.largest_allocation);
  }
  uint64_t before = device.allocated;
  do {
    if (before + size > device.total_memory) {
      fail(TN_ERROR_OUT_OF_MEMORY, "{} bytes do not fit: {} of the device's {} are allocated", size,
           before, device.total_memory);
    }
  } while (!device.allocated.compare_exchange_weak(before, before + size));
}

Owned<cl_mem> create_placed(const tn_driver_device& device, uint64_t size) {
  try {
    auto buffer =
        create(api().clCreateBuffer, device.context.get(), CL_MEM_READ_WRITE, size, nullptr);
    cl_mem memory = buffer.get();
    device.submit(nullptr, [&](cl_command_queue queue) {
      call(api().clEnqueueMigrateMemObjects, queue, 1U, &memory,
           CL_MIGRATE_MEM_OBJECT_CONTENT_UNDEFINED, 0U, nullptr, nullptr);
    });
    return buffer;
  } catch (driver::Failure& failure) {
    if (failure.vendor_code == CL_OUT_OF_RESOURCES) {
      failure.status = TN_ERROR_OUT_OF_MEMORY;
    }
    throw;
  }
}

}  // namespace

tn_status allocate(tn_driver_device* device, uint64_t size, tn_driver_buffer** out_buffer) {
  return guarded([&] {
    charge(*device, size);
    try {
      *out_buffer = new tn_driver_buffer{create_placed(*device, size), size};
    } catch (...) {
      device->allocated -= size;
      throw;
    }
  });
}

void free(tn_driver_device* device, tn_driver_buffer* buffer) {
  device->allocated -= buffer->charged_size;
  delete buffer;
}

tn_status write(tn_driver_device* device, tn_driver_stream* stream, tn_driver_binding target,
                const void* source, uint64_t size) {
  return guarded([&] {
    device->submit(stream, [&](cl_command_queue queue) {
      call(api().clEnqueueWriteBuffer, queue, target.buffer->memory.get(), CL_FALSE, target.offset,
           size, source, 0U, nullptr, nullptr);
    });
  });
}

tn_status read(tn_driver_device* device, tn_driver_stream* stream, tn_driver_binding source,
               void* target, uint64_t size) {
  return guarded([&] {
    device->submit(stream, [&](cl_command_queue queue) {
      call(api().clEnqueueReadBuffer, queue, source.buffer->memory.get(), CL_FALSE, source.offset,
           size, target, 0U, nullptr, nullptr);
    });
  });
}

tn_status copy(tn_driver_device* device, tn_driver_stream* stream, tn_driver_binding target,
               tn_driver_binding source, uint64_t size) {
  return guarded([&] {
    device->submit(stream, [&](cl_command_queue queue) {
      call(api().clEnqueueCopyBuffer, queue, source.buffer->memory.get(),
           target.buffer->memory.get(), source.offset, target.offset, size, 0U, nullptr, nullptr);
    });
  });
}

uint64_t buffer_handle(tn_driver_device* /*device*/, tn_driver_buffer* buffer) {
  return reinterpret_cast<uintptr_t>(buffer->memory.get());
}

tn_status import_buffer(tn_driver_device* device, uint64_t handle, uint64_t size,
                        tn_driver_buffer** out_buffer) {
  return guarded([&] {
    auto* memory = reinterpret_cast<cl_mem>(handle);
    const auto& get = api().clGetMemObjectInfo;
    if (memory == nullptr ||
        info<cl_context>(get, memory, CL_MEM_CONTEXT) != device->context.get()) {
      fail(TN_ERROR_INVALID_ARGUMENT, "the cl_mem is not of this device's \"opencl.context\"");
    }
    if (const auto actual = info<size_t>(get, memory, CL_MEM_SIZE); actual < size) {
      fail(TN_ERROR_INVALID_ARGUMENT, "the cl_mem has {} bytes, not {}", actual, size);
    }
    call(api().clRetainMemObject, memory);
    *out_buffer = new tn_driver_buffer{Owned<cl_mem>(memory), 0};
  });
}

}  // namespace tenon::opencl
