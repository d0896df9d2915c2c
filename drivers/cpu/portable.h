// The portable kernels, built ahead of time, for every operator that is not tuned by hand.
#pragma once

#include <tenon/driver_kernels.h>

namespace tenon::cpu {

extern const tn_kernels_extension portable_kernels;

}  // namespace tenon::cpu
