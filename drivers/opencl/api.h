// OpenCL 1.2, reached through the ICD loader at run time, with its errors turned into Failures.
#pragma once

#include <CL/cl.h>

#include <memory>
#include <string>
#include <string_view>
#include <type_traits>

#include "drivers/common/errors.h"
#include "drivers/common/shared_library.h"

namespace tenon::opencl {

#define TENON_OPENCL_FUNCTION(name)              \
  driver::Symbol<#name, decltype(::name)> name { \
    library                                      \
  }

struct Api {
  driver::SharedLibrary library{"TENON_OPENCL_LIBRARY", {"libOpenCL.so.1"}, "ocl-icd-libopencl1"};

  // NOLINTBEGIN(readability-identifier-naming)
  TENON_OPENCL_FUNCTION(clBuildProgram);
  TENON_OPENCL_FUNCTION(clCreateBuffer);
  TENON_OPENCL_FUNCTION(clCreateCommandQueue);
  TENON_OPENCL_FUNCTION(clCreateContext);
  TENON_OPENCL_FUNCTION(clCreateKernel);
  TENON_OPENCL_FUNCTION(clCreateProgramWithBinary);
  TENON_OPENCL_FUNCTION(clCreateProgramWithSource);
  TENON_OPENCL_FUNCTION(clEnqueueBarrierWithWaitList);
  TENON_OPENCL_FUNCTION(clEnqueueCopyBuffer);
  TENON_OPENCL_FUNCTION(clEnqueueMarkerWithWaitList);
  TENON_OPENCL_FUNCTION(clEnqueueMigrateMemObjects);
  TENON_OPENCL_FUNCTION(clEnqueueNDRangeKernel);
  TENON_OPENCL_FUNCTION(clEnqueueReadBuffer);
  TENON_OPENCL_FUNCTION(clEnqueueWriteBuffer);
  TENON_OPENCL_FUNCTION(clFinish);
  TENON_OPENCL_FUNCTION(clFlush);
  TENON_OPENCL_FUNCTION(clGetCommandQueueInfo);
  TENON_OPENCL_FUNCTION(clGetDeviceIDs);
  TENON_OPENCL_FUNCTION(clGetDeviceInfo);
  TENON_OPENCL_FUNCTION(clGetEventInfo);
  TENON_OPENCL_FUNCTION(clGetEventProfilingInfo);
  TENON_OPENCL_FUNCTION(clGetKernelWorkGroupInfo);
  TENON_OPENCL_FUNCTION(clGetMemObjectInfo);
  TENON_OPENCL_FUNCTION(clGetPlatformIDs);
  TENON_OPENCL_FUNCTION(clGetPlatformInfo);
  TENON_OPENCL_FUNCTION(clGetProgramBuildInfo);
  TENON_OPENCL_FUNCTION(clGetProgramInfo);
  TENON_OPENCL_FUNCTION(clReleaseCommandQueue);
  TENON_OPENCL_FUNCTION(clReleaseContext);
  TENON_OPENCL_FUNCTION(clReleaseEvent);
  TENON_OPENCL_FUNCTION(clReleaseKernel);
  TENON_OPENCL_FUNCTION(clReleaseMemObject);
  TENON_OPENCL_FUNCTION(clReleaseProgram);
  TENON_OPENCL_FUNCTION(clRetainCommandQueue);
  TENON_OPENCL_FUNCTION(clRetainMemObject);
  TENON_OPENCL_FUNCTION(clSetKernelArg);
  TENON_OPENCL_FUNCTION(clWaitForEvents);
  // NOLINTEND(readability-identifier-naming)
};

#undef TENON_OPENCL_FUNCTION

// Loads the library on first use, and throws if it is absent.
const Api& api();

// Such as "CL_OUT_OF_RESOURCES".
std::string error_name(cl_int code);

void check(cl_int code, std::string_view function);

template <typename Function, typename... Arguments>
void call(const Function& function, Arguments... arguments) {
  check(function(arguments...), function.name);
}

struct Release {
  void operator()(cl_context context) const { api().clReleaseContext(context); }
  void operator()(cl_command_queue queue) const { api().clReleaseCommandQueue(queue); }
  void operator()(cl_mem memory) const { api().clReleaseMemObject(memory); }
  void operator()(cl_event event) const { api().clReleaseEvent(event); }
  void operator()(cl_program program) const { api().clReleaseProgram(program); }
  void operator()(cl_kernel kernel) const { api().clReleaseKernel(kernel); }
};

template <typename Handle>
using Owned = std::unique_ptr<std::remove_pointer_t<Handle>, Release>;

// Calls a clCreate function, whose last parameter is its error code.
template <typename Function, typename... Arguments>
auto create(const Function& function, Arguments... arguments) {
  cl_int code = CL_SUCCESS;
  Owned<decltype(function(arguments..., &code))> object(function(arguments..., &code));
  check(code, function.name);
  return object;
}

// These call a clGet...Info function, given its arguments up to the name of the property.
template <typename Value, typename Function, typename... Arguments>
Value info(const Function& function, Arguments... arguments) {
  Value value{};
  call(function, arguments..., sizeof(Value), &value, nullptr);
  return value;
}

template <typename Function, typename... Arguments>
std::string info_text(const Function& function, Arguments... arguments) {
  size_t size = 0;
  call(function, arguments..., size_t{0}, nullptr, &size);
  std::string text(size, '\0');
  call(function, arguments..., size, text.data(), nullptr);
  return text.substr(0, text.find('\0'));
}

}  // namespace tenon::opencl
