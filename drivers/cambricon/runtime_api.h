// What the driver uses of CNRT, Cambricon's runtime. The types and values are from cnrt.h 6.14.1,
// and the functions from CNRT's API reference. docs/cambricon.md says where each source is.
#pragma once

#include <cstddef>

#include "drivers/common/shared_library.h"

namespace tenon::cambricon {

using driver::OptionalSymbol;
using driver::SharedLibrary;
using driver::Symbol;

enum class Result : int {
  success = 0,
  out_of_host_memory = 100010,
  out_of_memory = 100100,
};

enum class DeviceAttribute : int {
  compute_capability_major = 0x01,
  isa_version = 0x20a,
};

enum class Direction : int {
  host_to_device = 0,
  device_to_device = 1,
  device_to_host = 2,
};

enum class MemoryType : int { device = 2 };

// How cnrtPointerAttributes_t begins. The rest is room for any version of it.
struct PointerAttributes {
  MemoryType type;
  int device;
  size_t rest[31];
};

constexpr unsigned notifier_default = 0x0;
constexpr unsigned notifier_without_timing = 0x4;

using Queue = struct QueueObject*;
using Notifier = struct NotifierObject*;

struct RuntimeApi {
  SharedLibrary library;

  // From earlier versions of cnrt.h, and called so by torch_mlu.
  Symbol<"cnrtGetErrorStr", const char*(Result)> error_text{library};

  Symbol<"cnrtGetDeviceCount", Result(unsigned*)> device_count{library};
  Symbol<"cnrtGetDevice", Result(int*)> current_device{library};
  Symbol<"cnrtSetDevice", Result(int)> set_device{library};
  Symbol<"cnrtDeviceGetAttribute", Result(int*, DeviceAttribute, int)> device_attribute{library};

  Symbol<"cnrtMemGetInfo", Result(size_t* available, size_t* total)> memory_sizes{library};
  Symbol<"cnrtMalloc", Result(void**, size_t)> allocate{library};
  Symbol<"cnrtFree", Result(void*)> free{library};
  Symbol<"cnrtHostMalloc", Result(void**, size_t)> allocate_host{library};
  Symbol<"cnrtFreeHost", Result(void*)> free_host{library};
  OptionalSymbol<"cnrtPointerGetAttributes", Result(PointerAttributes*, const void*)>
      pointer_attributes{library};
  Symbol<"cnrtMemcpyAsync_V2", Result(void* target, void* source, size_t, Queue, Direction)> copy{
      library};

  Symbol<"cnrtQueueCreate", Result(Queue*)> create_queue{library};
  Symbol<"cnrtQueueDestroy", Result(Queue)> destroy_queue{library};
  Symbol<"cnrtQueueSync", Result(Queue)> synchronize_queue{library};
  Symbol<"cnrtQueueWaitNotifier", Result(Notifier, Queue, unsigned flags)> queue_wait{library};

  Symbol<"cnrtNotifierCreateWithFlags", Result(Notifier*, unsigned)> create_notifier{library};
  Symbol<"cnrtNotifierDestroy", Result(Notifier)> destroy_notifier{library};
  Symbol<"cnrtPlaceNotifier", Result(Notifier, Queue)> place_notifier{library};
  Symbol<"cnrtWaitNotifier", Result(Notifier)> synchronize_notifier{library};
  // cnrtNotifierDuration would count only kernels, and only those of one queue.
  Symbol<"cnrtNotifierElapsedTime", Result(Notifier, Notifier, float* milliseconds)> elapsed{
      library};
};

}  // namespace tenon::cambricon
