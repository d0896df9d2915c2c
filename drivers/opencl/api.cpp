#include "drivers/opencl/api.h"

#include <CL/cl_ext.h>

namespace tenon::opencl {

const Api& api() {
  // Never destroyed, since handles may be released by the application's static destructors.
  static const Api* const loaded = new Api;
  return *loaded;
}

// The codes that the functions in Api can return.
std::string error_name(cl_int code) {
#define TENON_NAME(constant) \
  case constant:             \
    return #constant
  switch (code) {
    TENON_NAME(CL_DEVICE_NOT_FOUND);
    TENON_NAME(CL_DEVICE_NOT_AVAILABLE);
    TENON_NAME(CL_COMPILER_NOT_AVAILABLE);
    TENON_NAME(CL_MEM_OBJECT_ALLOCATION_FAILURE);
    TENON_NAME(CL_OUT_OF_RESOURCES);
    TENON_NAME(CL_OUT_OF_HOST_MEMORY);
    TENON_NAME(CL_PROFILING_INFO_NOT_AVAILABLE);
    TENON_NAME(CL_MEM_COPY_OVERLAP);
    TENON_NAME(CL_BUILD_PROGRAM_FAILURE);
    TENON_NAME(CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
    TENON_NAME(CL_INVALID_VALUE);
    TENON_NAME(CL_INVALID_DEVICE_TYPE);
    TENON_NAME(CL_INVALID_PLATFORM);
    TENON_NAME(CL_INVALID_DEVICE);
    TENON_NAME(CL_INVALID_CONTEXT);
    TENON_NAME(CL_INVALID_QUEUE_PROPERTIES);
    TENON_NAME(CL_INVALID_COMMAND_QUEUE);
    TENON_NAME(CL_INVALID_HOST_PTR);
    TENON_NAME(CL_INVALID_MEM_OBJECT);
    TENON_NAME(CL_INVALID_BINARY);
    TENON_NAME(CL_INVALID_BUILD_OPTIONS);
    TENON_NAME(CL_INVALID_PROGRAM);
    TENON_NAME(CL_INVALID_PROGRAM_EXECUTABLE);
    TENON_NAME(CL_INVALID_KERNEL_NAME);
    TENON_NAME(CL_INVALID_KERNEL_DEFINITION);
    TENON_NAME(CL_INVALID_KERNEL);
    TENON_NAME(CL_INVALID_ARG_INDEX);
    TENON_NAME(CL_INVALID_ARG_VALUE);
    TENON_NAME(CL_INVALID_ARG_SIZE);
    TENON_NAME(CL_INVALID_KERNEL_ARGS);
    TENON_NAME(CL_INVALID_WORK_DIMENSION);
    TENON_NAME(CL_INVALID_WORK_GROUP_SIZE);
    TENON_NAME(CL_INVALID_WORK_ITEM_SIZE);
    TENON_NAME(CL_INVALID_GLOBAL_OFFSET);
    TENON_NAME(CL_INVALID_EVENT_WAIT_LIST);
    TENON_NAME(CL_INVALID_EVENT);
    TENON_NAME(CL_INVALID_OPERATION);
    TENON_NAME(CL_INVALID_BUFFER_SIZE);
    TENON_NAME(CL_INVALID_GLOBAL_WORK_SIZE);
    TENON_NAME(CL_INVALID_PROPERTY);
    TENON_NAME(CL_PLATFORM_NOT_FOUND_KHR);
    default:
      return fmt::format("OpenCL error {}", code);
  }
#undef TENON_NAME
}

void check(cl_int code, std::string_view function) {
  if (code == CL_SUCCESS) {
    return;
  }
  const bool exhausted = code == CL_MEM_OBJECT_ALLOCATION_FAILURE || code == CL_OUT_OF_HOST_MEMORY;
  throw driver::Failure(exhausted ? TN_ERROR_OUT_OF_MEMORY : TN_ERROR_DRIVER,
                        fmt::format("{} failed with {}", function, error_name(code)), code);
}

}  // namespace tenon::opencl
