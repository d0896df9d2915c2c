// An open OpenCL device: its context, its properties and its memory.
#pragma once

#include <atomic>
#include <vector>

#include "drivers/common/kernel_cache.h"
#include "drivers/opencl/api.h"

struct tn_driver_buffer {
  tenon::opencl::Owned<cl_mem> memory;
  uint64_t charged_size;  // against the device's memory; 0 for an import
};

struct tn_driver_stream {
  tenon::opencl::Owned<cl_command_queue> queue;
};

struct tn_driver_device {
  template <typename Value>
  Value info(cl_device_info name) const {
    return tenon::opencl::info<Value>(tenon::opencl::api().clGetDeviceInfo, id, name);
  }

  // Calls `enqueue` with the stream's queue. With no stream, it uses its own and waits.
  template <typename Enqueue>
  void submit(tn_driver_stream* stream, Enqueue&& enqueue) const {
    enqueue((stream == nullptr ? own_queue : stream->queue).get());
    if (stream == nullptr) {
      tenon::opencl::call(tenon::opencl::api().clFinish, own_queue.get());
    }
  }

  cl_device_id id;
  tenon::opencl::Owned<cl_context> context;
  tenon::opencl::Owned<cl_command_queue> own_queue;
  std::vector<int64_t> dtypes;
  bool supports_f64;
  bool synchronous = false;      // it offers no streams, so all work is on the calling thread
  uint32_t kind;                 // TN_DEVICE_*
  uint32_t block_threads;        // the size of a work-group
  std::string identity;          // the platform, the vendor and the device
  std::string compiler_version;  // of the platform and of the vendor's driver
  uint64_t total_memory;
  uint64_t largest_allocation;
  std::atomic<uint64_t> allocated{0};
  tenon::driver::KernelCache cache;
};

namespace tenon::opencl {

tn_status enumerate(uint32_t index, tn_driver_device_info* out_info);
tn_status open(uint32_t index, const tn_named_value* options, uint32_t option_count,
               tn_driver_device** out_device);
tn_status query(tn_driver_device* device, const char* name, tn_value* out_value);

}  // namespace tenon::opencl
