// Builds the runtime's portable kernels with the platform's compiler, and launches them.
#pragma once

#include <tenon/driver_kernels.h>

namespace tenon::opencl {

extern const tn_kernels_extension kernels;

}  // namespace tenon::opencl
