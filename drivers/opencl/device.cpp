#include "drivers/opencl/device.h"

#include <CL/cl_ext.h>

#include <algorithm>
#include <span>

#include "drivers/common/values.h"

namespace tenon::opencl {
namespace {

using driver::fail;
using driver::guarded;
using driver::integer_option;

std::string device_text(cl_device_id id, cl_device_info name) {
  return info_text(api().clGetDeviceInfo, id, name);
}

bool has_extension(cl_device_id id, std::string_view name) {
  return device_text(id, CL_DEVICE_EXTENSIONS).find(name) != std::string::npos;
}

cl_platform_id platform_of(cl_device_id id) {
  return info<cl_platform_id>(api().clGetDeviceInfo, id, CL_DEVICE_PLATFORM);
}

std::string platform_text(cl_device_id id, cl_platform_info name) {
  return info_text(api().clGetPlatformInfo, platform_of(id), name);
}

// A simulator claims every type at once, and counts as the CPU that it runs on.
uint32_t kind_of(cl_device_id id) {
  const auto type = info<cl_device_type>(api().clGetDeviceInfo, id, CL_DEVICE_TYPE);
  if ((type & CL_DEVICE_TYPE_CPU) != 0) {
    return TN_DEVICE_CPU;
  }
  return (type & CL_DEVICE_TYPE_GPU) != 0 ? TN_DEVICE_GPU : TN_DEVICE_ACCELERATOR;
}

// Why the portable kernels cannot run on a device, or "".
std::string_view shortcoming(cl_device_id id) {
  const std::string version = device_text(id, CL_DEVICE_VERSION);
  if (version.starts_with("OpenCL 1.0") || version.starts_with("OpenCL 1.1")) {
    return "it is older than OpenCL 1.2";
  }
  if (info<cl_bool>(api().clGetDeviceInfo, id, CL_DEVICE_COMPILER_AVAILABLE) == CL_FALSE) {
    return "it has no compiler";
  }
  if (info<cl_bool>(api().clGetDeviceInfo, id, CL_DEVICE_ENDIAN_LITTLE) == CL_FALSE) {
    return "it is big-endian";
  }
  if (device_text(id, CL_DEVICE_PROFILE) != "FULL_PROFILE" &&
      !has_extension(id, "cles_khr_int64")) {
    return "it has no 64-bit integers";
  }
  return "";
}

// Usable GPUs come first, discrete before integrated, then accelerators, then CPUs.
auto rank(cl_device_id id) {
  return std::tuple(!shortcoming(id).empty(), kind_of(id) == TN_DEVICE_CPU,
                    kind_of(id) != TN_DEVICE_GPU,
                    info<cl_bool>(api().clGetDeviceInfo, id, CL_DEVICE_HOST_UNIFIED_MEMORY));
}

std::vector<cl_device_id> discover() {
  cl_uint count = 0;
  const cl_int code = api().clGetPlatformIDs(0, nullptr, &count);
  if (code == CL_PLATFORM_NOT_FOUND_KHR || (code == CL_SUCCESS && count == 0)) {
    fail(TN_ERROR_NOT_FOUND,
         "no OpenCL platform is installed: add the vendor's ICD, or pocl-opencl-icd");
  }
  check(code, "clGetPlatformIDs");
  std::vector<cl_platform_id> platforms(count);
  call(api().clGetPlatformIDs, count, platforms.data(), nullptr);

  std::vector<cl_device_id> devices;
  std::string reasons;
  for (cl_platform_id platform : platforms) {
    try {
      call(api().clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, 0, nullptr, &count);
      std::vector<cl_device_id> found(count);
      call(api().clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, count, found.data(), nullptr);
      devices.insert(devices.end(), found.begin(), found.end());
    } catch (const driver::Failure& failure) {
      const std::string reason = fmt::format(
          "{}: {}", info_text(api().clGetPlatformInfo, platform, CL_PLATFORM_NAME), failure.what());
      driver::host.load()->log(TN_LOG_INFO, ("opencl: passing over " + reason).c_str());
      reasons += "; " + reason;
    }
  }
  if (devices.empty()) {
    fail(TN_ERROR_NOT_FOUND, "no OpenCL platform has a device{}", reasons);
  }
  const std::vector<cl_device_id> listed = devices;
  std::ranges::sort(devices, {}, [&](cl_device_id id) {
    return std::pair(rank(id), std::ranges::find(listed, id));
  });
  return devices;
}

cl_device_id find_device(uint32_t index) {
  // Some platforms fail when two threads start them at once; this also fixes the order.
  static const auto* const devices = new std::vector(discover());
  if (index >= devices->size()) {
    fail(TN_ERROR_NOT_FOUND, "there is no OpenCL device {}; there are {}", index, devices->size());
  }
  return (*devices)[index];
}

void configure(tn_driver_device& device, std::span<const tn_named_value> options) {
  constexpr int64_t gpu_threads = 128;  // a whole number of every vendor's subgroups
  const auto most = static_cast<int64_t>(device.info<size_t>(CL_DEVICE_MAX_WORK_GROUP_SIZE));
  // On a CPU, one thread leaves plain loops that the compiler vectorises.
  device.block_threads = device.kind == TN_DEVICE_CPU ? 1 : std::min(gpu_threads, most);
  for (const tn_named_value& option : options) {
    const std::string_view name = option.name;
    if (name == "block_threads") {
      device.block_threads = static_cast<uint32_t>(integer_option(option, 1, most));
    } else if (name == "synchronous") {
      device.synchronous = integer_option(option, 0, 1) != 0;
    } else {
      fail(TN_ERROR_INVALID_ARGUMENT,
           "opencl has no option {}; it has block_threads and synchronous", name);
    }
  }
}

void describe(tn_driver_device& device, cl_device_id id) {
  device.id = id;
  device.kind = kind_of(id);
  device.total_memory = device.info<cl_ulong>(CL_DEVICE_GLOBAL_MEM_SIZE);
  device.largest_allocation = device.info<cl_ulong>(CL_DEVICE_MAX_MEM_ALLOC_SIZE);
  device.supports_f64 = has_extension(id, "cl_khr_fp64");
  device.dtypes = {TN_BOOL, TN_I8,  TN_I16, TN_I32, TN_I64,  TN_U8,
                   TN_U16,  TN_U32, TN_U64, TN_F16, TN_BF16, TN_F32};
  if (device.supports_f64) {
    device.dtypes.push_back(TN_F64);
  }
  device.identity = fmt::format("{}, {}, {}", platform_text(id, CL_PLATFORM_NAME),
                                device_text(id, CL_DEVICE_VENDOR), device_text(id, CL_DEVICE_NAME));
  device.compiler_version =
      fmt::format("{}, {}, {}", platform_text(id, CL_PLATFORM_VERSION),
                  device_text(id, CL_DEVICE_VERSION), device_text(id, CL_DRIVER_VERSION));
}

std::optional<int64_t> integer_property(const tn_driver_device& device, std::string_view name) {
  if (name == "memory.total") {
    return device.total_memory;
  }
  if (name == "memory.largest_allocation") {
    return device.largest_allocation;
  }
  if (name == "block_threads") {
    return device.block_threads;
  }
  if (name == "opencl.context") {
    return reinterpret_cast<intptr_t>(device.context.get());
  }
  if (name == "opencl.device") {
    return reinterpret_cast<intptr_t>(device.id);
  }
  return device.cache.property(name);
}

}  // namespace

tn_status enumerate(uint32_t index, tn_driver_device_info* out_info) {
  return guarded([&] {
    cl_device_id id = find_device(index);
    out_info->kind = kind_of(id);
    out_info->named_only = out_info->kind == TN_DEVICE_CPU || !shortcoming(id).empty() ? 1 : 0;
    fmt::format("{} ({})", device_text(id, CL_DEVICE_NAME), platform_text(id, CL_PLATFORM_NAME))
        .copy(out_info->description, sizeof out_info->description - 1);
  });
}

tn_status open(uint32_t index, const tn_named_value* options, uint32_t option_count,
               tn_driver_device** out_device) {
  return guarded([&] {
    cl_device_id id = find_device(index);
    if (const std::string_view reason = shortcoming(id); !reason.empty()) {
      driver::unsupported("{} cannot be used: {}", device_text(id, CL_DEVICE_NAME), reason);
    }
    auto device = std::make_unique<tn_driver_device>();
    describe(*device, id);
    configure(*device, {options, option_count});
    const cl_context_properties properties[] = {
        CL_CONTEXT_PLATFORM, reinterpret_cast<cl_context_properties>(platform_of(id)), 0};
    device->context = create(api().clCreateContext, properties, 1U, &id, nullptr, nullptr);
    device->own_queue = create(api().clCreateCommandQueue, device->context.get(), id, 0U);
    *out_device = device.release();
  });
}

tn_status query(tn_driver_device* device, const char* name, tn_value* out_value) {
  if (name == std::string_view("dtypes")) {
    *out_value = driver::integers_value(device->dtypes);
  } else if (const std::optional<int64_t> value = integer_property(*device, name)) {
    *out_value = driver::integer_value(*value);
  } else {
    return TN_ERROR_NOT_FOUND;
  }
  return TN_OK;
}

}  // namespace tenon::opencl
