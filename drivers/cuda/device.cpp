#include "drivers/cuda/device.h"

namespace tenon::cuda {
namespace {

constexpr int oldest_version = 12000;

// NVRTC and cuBLASLt are large, so they are loaded only once there is known to be a GPU.
int find_ordinal(uint32_t index) {
  call(driver_api().init, 0U);
  const int count = get<int>(driver_api().device_count);
  if (std::cmp_greater_equal(index, count)) {
    driver::fail(TN_ERROR_NOT_FOUND, "there is no CUDA device {}; there are {}", index, count);
  }
  if (const int version = get<int>(driver_api().get_version); version < oldest_version) {
    driver::unsupported("NVIDIA's driver offers CUDA {}.{}, and 12.0 or later is needed",
                        version / 1000, version % 1000 / 10);
  }
  compiler_api();
  blas_api();
  return static_cast<int>(index);
}

std::optional<int64_t> integer_property(const tn_driver_device& device, std::string_view name) {
  if (name == "memory.total") {
    return device.total_memory;
  }
  if (name == "cuda.architecture") {
    return device.architecture;
  }
  if (name == "cuda.context") {
    return reinterpret_cast<intptr_t>(device.context.handle());
  }
  return device.cache.property(name);
}

}  // namespace

tn_status enumerate(uint32_t index, tn_driver_device_info* out_info) {
  return driver::guarded([&] {
    const int ordinal = find_ordinal(index);
    out_info->kind = TN_DEVICE_GPU;
    call(driver_api().device_name, out_info->description,
         static_cast<int>(sizeof out_info->description),
         get<int>(driver_api().get_device, ordinal));
  });
}

tn_status open(uint32_t index, const tn_named_value* options, uint32_t option_count,
               tn_driver_device** out_device) {
  return driver::guarded([&] {
    if (option_count > 0) {
      driver::fail(TN_ERROR_INVALID_ARGUMENT, "cuda has no option {}", options[0].name);
    }
    *out_device = new tn_driver_device(find_ordinal(index));
  });
}

tn_status query(tn_driver_device* device, const char* name, tn_value* out_value) {
  const std::optional<int64_t> value = integer_property(*device, name);
  if (!value) {
    return TN_ERROR_NOT_FOUND;
  }
  *out_value = {TN_VALUE_INTEGER, 0, {.integer = *value}};
  return TN_OK;
}

}  // namespace tenon::cuda

namespace cuda = tenon::cuda;

tn_driver_device::tn_driver_device(int device_ordinal)
    : ordinal(device_ordinal),
      handle(cuda::get<int>(cuda::driver_api().get_device, ordinal)),
      architecture((10 * attribute(cuda::DeviceAttribute::compute_capability_major)) +
                   attribute(cuda::DeviceAttribute::compute_capability_minor)),
      total_memory(cuda::get<size_t>(cuda::driver_api().total_memory, handle)),
      largest_grid(attribute(cuda::DeviceAttribute::max_grid_dim_x)),
      compiler(architecture),
      context(handle) {
  const cuda::ContextScope scope(context);
  // A local until nothing can fail, so that a failure destroys it inside the scope.
  cuda::Owned<cuda::Stream> stream(
      cuda::get<cuda::Stream>(cuda::driver_api().create_stream, cuda::stream_non_blocking));
  blas.reset(cuda::get<cuda::Blas>(cuda::blas_api().create));
  own_stream = std::move(stream);
}

tn_driver_device::~tn_driver_device() {
  clean_up([&] {
    blas.reset();
    own_stream.reset();
  });
}

void tn_driver_device::clean_up(const std::function<void()>& body) const {
  cuda::attempt([&] {
    const cuda::ContextScope scope(context);
    body();
  });
}
