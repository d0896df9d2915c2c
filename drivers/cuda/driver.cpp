// The CUDA driver's entry point.
#include "drivers/cuda/device.h"
#include "drivers/cuda/matmul.h"

namespace tenon::cuda {
namespace {

constexpr int oldest_version = 12000;

// NVRTC and cuBLASLt are large, so they are loaded only once there is known to be a GPU.
int count_devices() {
  call(driver_api().init, 0U);
  const int count = get<int>(driver_api().device_count);
  if (count == 0) {
    return 0;
  }
  if (const int version = get<int>(driver_api().get_version); version < oldest_version) {
    driver::unsupported("NVIDIA's driver offers CUDA {}.{}, and 12.0 or later is needed",
                        version / 1000, version % 1000 / 10);
  }
  compiler_api();
  blas_api();
  return count;
}

std::string describe_device(int ordinal) {
  char name[sizeof tn_driver_device_info::description] = "";
  call(driver_api().device_name, name, static_cast<int>(sizeof name),
       get<int>(driver_api().get_device, ordinal));
  return name;
}

std::unique_ptr<driver::VendorDevice> open_device(int ordinal) {
  return std::make_unique<Device>(ordinal);
}

constexpr driver::Vendor nvidia{
    .name = "cuda",
    .kind = TN_DEVICE_GPU,
    .count_devices = count_devices,
    .describe = describe_device,
    .open = open_device,
    .operators = matmul_rows,
};

}  // namespace
}  // namespace tenon::cuda

tn_status tenon_driver_entry(const tn_driver_host* host, const tn_driver** out_driver) {
  return tenon::driver::enter_vendor_driver(tenon::cuda::nvidia, host, out_driver);
}
