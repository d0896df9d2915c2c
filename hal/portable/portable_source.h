// Kernels written over the primitives: the portable ones, and those of registered operators.
#pragma once

#include "hal/device/driver_device.h"
#include "hal/plan.h"

namespace tenon::hal {

// Null if the driver lacks the kernel-compiler extension.
std::unique_ptr<KernelSource> make_portable_source(std::shared_ptr<DriverDevice> device);

}  // namespace tenon::hal
