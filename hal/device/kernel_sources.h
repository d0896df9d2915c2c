// The sources of kernels that need no compiler.
#pragma once

#include "hal/device/driver_device.h"
#include "hal/plan.h"

namespace tenon::hal {

// The driver's own kernels.
std::unique_ptr<KernelSource> make_native_source(std::shared_ptr<DriverDevice> device);

// The host functions of registered operators. Null unless the device is synchronous and computes on
// host memory; other devices reach them through fallback.
std::unique_ptr<KernelSource> make_host_function_source(std::shared_ptr<DriverDevice> device);

}  // namespace tenon::hal
