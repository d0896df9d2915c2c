// Stands in front of the OpenCL loader, and makes every kernel fit fewer threads than its device
// does, as happens on a GPU to a kernel that needs many registers.
#include <CL/cl.h>
#include <dlfcn.h>

namespace {

constexpr size_t most_threads = 12;

template <typename Function>
Function* in_loader(const char* name) {
  static void* const loader = dlopen("libOpenCL.so.1", RTLD_NOW);
  return reinterpret_cast<Function*>(dlsym(loader, name));
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
[[gnu::visibility("default")]] cl_int clGetKernelWorkGroupInfo(cl_kernel kernel,
                                                               cl_device_id device,
                                                               cl_kernel_work_group_info name,
                                                               size_t size, void* value,
                                                               size_t* out_size) {
  const cl_int code = in_loader<decltype(clGetKernelWorkGroupInfo)>(__func__)(
      kernel, device, name, size, value, out_size);
  if (code == CL_SUCCESS && name == CL_KERNEL_WORK_GROUP_SIZE && value != nullptr) {
    *static_cast<size_t*>(value) = most_threads;
  }
  return code;
}

[[gnu::visibility("default")]] cl_int clEnqueueNDRangeKernel(
    cl_command_queue queue, cl_kernel kernel, cl_uint rank, const size_t* offset,
    const size_t* size, const size_t* group_size, cl_uint wait_count, const cl_event* waits,
    cl_event* out_event) {
  if (group_size != nullptr && *group_size > most_threads) {
    return CL_INVALID_WORK_GROUP_SIZE;
  }
  return in_loader<decltype(clEnqueueNDRangeKernel)>(__func__)(
      queue, kernel, rank, offset, size, group_size, wait_count, waits, out_event);
}
// NOLINTEND(readability-identifier-naming,readability-inconsistent-declaration-parameter-name)
