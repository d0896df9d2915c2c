// Builds the runtime's portable kernels with NVRTC, and launches them.
#pragma once

#include <tenon/driver_kernels.h>

namespace tenon::cuda {

extern const tn_kernels_extension kernels;

}  // namespace tenon::cuda
