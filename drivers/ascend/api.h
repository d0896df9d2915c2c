// What the driver uses of AscendCL, and of the descriptors that aclnn's operators take. It is
// declared here so that building needs no SDK; where there is one, declarations_check.cpp compares
// all of it with Huawei's headers. The headers named below are those of CANN 8.1.RC1.
#pragma once

#include <cstddef>
#include <cstdint>

#include "drivers/common/shared_library.h"

namespace tenon::ascend {

using driver::OptionalSymbol;
using driver::SharedLibrary;
using driver::Symbol;

// Both aclError and aclnnStatus, whose codes do not overlap. Any other value is a failure.
enum class Result : int {
  // acl/acl_base.h
  success = 0,
  already_initialized = 100002,
  // acl/error_codes/rt_error_codes.h
  no_context = 107002,
  allocation_failed = 207001,
  no_more_events = 207007,
  device_out_of_memory = 207018,
  heartbeat_lost = 507010,
  task_failed = 507011,
  core_timeout = 507014,
  core_exception = 507015,
  control_core_timeout = 507017,
  control_core_exception = 507018,
  vector_core_timeout = 507034,
  vector_core_exception = 507035,
  // aclnn/opdev/op_errno.h
  invalid_parameter = 161002,
  no_tiling = 561002,
};

// ---- libascendcl: acl/acl.h, acl/acl_base.h and acl/acl_rt.h ----

using Context = struct ContextObject*;
using Stream = struct StreamObject*;
using Event = struct EventObject*;

enum class CopyKind : unsigned { to_device = 1, to_host = 2, within_device = 3 };
enum class PagePolicy : unsigned { huge_first = 0 };
enum class MemoryKind : unsigned { high_bandwidth = 1 };
enum class OverflowMode : unsigned { saturate = 0, infinity = 1 };
enum class Location : unsigned { host = 0, device = 1 };

constexpr uint64_t stop_on_failure = 0x1;
constexpr uint32_t event_orders_streams = 0x1;
constexpr uint32_t event_has_time = 0x8;

struct PointerAttributes {
  uint32_t device;
  Location location;
  uint32_t page_size;
  uint32_t reserved[4];
};

struct RuntimeApi {
  SharedLibrary library{"TENON_ASCENDCL_LIBRARY", {"libascendcl.so"}, "the CANN toolkit"};

  Symbol<"aclInit", Result(const char* configuration)> init{library};
  // This thread's, or null. Reading it clears it.
  Symbol<"aclGetRecentErrMsg", const char*()> take_error_text{library};
  Symbol<"aclrtGetSocName", const char*()> chip_name{library};
  Symbol<"aclrtGetDeviceCount", Result(uint32_t*)> device_count{library};

  // These two count references to the device's default context.
  Symbol<"aclrtSetDevice", Result(int32_t)> set_device{library};
  Symbol<"aclrtResetDevice", Result(int32_t)> reset_device{library};
  Symbol<"aclrtSynchronizeDevice", Result()> synchronize_device{library};
  Symbol<"aclrtGetCurrentContext", Result(Context*)> get_context{library};
  Symbol<"aclrtSetCurrentContext", Result(Context)> set_context{library};
  // For the thread's device, and for every device of the process that is set later.
  Symbol<"aclrtSetDeviceSatMode", Result(OverflowMode)> set_overflow_mode{library};

  Symbol<"aclrtGetMemInfo", Result(MemoryKind, size_t* free, size_t* total)> memory_info{library};
  // Unlike aclrtMalloc, it leaves the tail of 32 bytes to its caller.
  Symbol<"aclrtMallocAlign32", Result(void**, size_t, PagePolicy)> allocate{library};
  Symbol<"aclrtFree", Result(void*)> free{library};
  Symbol<"aclrtMallocHost", Result(void**, size_t)> allocate_host{library};
  Symbol<"aclrtFreeHost", Result(void*)> free_host{library};
  OptionalSymbol<"aclrtPointerGetAttributes", Result(const void*, PointerAttributes*)>
      pointer_attributes{library};
  Symbol<"aclrtMemcpy", Result(void*, size_t room, const void*, size_t, CopyKind)> copy_now{
      library};
  Symbol<"aclrtMemcpyAsync", Result(void*, size_t room, const void*, size_t, CopyKind, Stream)>
      copy{library};

  Symbol<"aclrtCreateStream", Result(Stream*)> create_stream{library};
  Symbol<"aclrtSetStreamFailureMode", Result(Stream, uint64_t)> set_failure_mode{library};
  Symbol<"aclrtDestroyStream", Result(Stream)> destroy_stream{library};
  Symbol<"aclrtSynchronizeStream", Result(Stream)> synchronize_stream{library};
  Symbol<"aclrtStreamWaitEvent", Result(Stream, Event)> wait_event{library};

  // Unlike the older kinds of event, these can be recorded again with no reset.
  Symbol<"aclrtCreateEventExWithFlag", Result(Event*, uint32_t flags)> create_event{library};
  Symbol<"aclrtDestroyEvent", Result(Event)> destroy_event{library};
  Symbol<"aclrtRecordEvent", Result(Event, Stream)> record_event{library};
  Symbol<"aclrtSynchronizeEvent", Result(Event)> synchronize_event{library};
  Symbol<"aclrtEventElapsedTime", Result(float* milliseconds, Event, Event)> elapsed{library};
};

// ---- libnnopbase: aclnn/acl_meta.h, with the enums of acl/acl_base.h ----

struct Tensor;
struct Scalar;
struct IntArray;
struct Executor;

enum class DataType : int {
  f32 = 0,
  f16 = 1,
  i8 = 2,
  i32 = 3,
  u8 = 4,
  i16 = 6,
  i64 = 9,
  f64 = 11,
  boolean = 12,
  bf16 = 27,
};

enum class Format : int { nchw = 0, any = 2, ncdhw = 30, ncl = 47 };

struct DescriptorApi {
  SharedLibrary library{"TENON_NNOPBASE_LIBRARY", {"libnnopbase.so"}, "the CANN toolkit"};

  // The strides and the offset count elements.
  Symbol<"aclCreateTensor",
         Tensor*(const int64_t* shape, uint64_t rank, DataType, const int64_t* strides,
                 int64_t offset, Format, const int64_t* storage_shape, uint64_t storage_rank,
                 void* storage)>
      create_tensor{library};
  Symbol<"aclDestroyTensor", Result(const Tensor*)> destroy_tensor{library};
  Symbol<"aclCreateScalar", Scalar*(void* value, DataType)> create_scalar{library};
  Symbol<"aclDestroyScalar", Result(const Scalar*)> destroy_scalar{library};
  Symbol<"aclCreateIntArray", IntArray*(const int64_t*, uint64_t count)> create_array{library};
  Symbol<"aclDestroyIntArray", Result(const IntArray*)> destroy_array{library};

  // Running an executor destroys it, unless it was made repeatable.
  Symbol<"aclSetAclOpExecutorRepeatable", Result(Executor*)> make_repeatable{library};
  Symbol<"aclDestroyAclOpExecutor", Result(Executor*)> destroy_executor{library};
};

}  // namespace tenon::ascend
