// The choice, at run time, among the builds of the kernels.
#pragma once

#include <vector>

#include "kernels/cpu/kernels.h"

namespace tenon::cpu {

// The builds that this processor and operating system can run, fastest first. Never empty.
std::vector<Kernels> runnable_kernels();

}  // namespace tenon::cpu
