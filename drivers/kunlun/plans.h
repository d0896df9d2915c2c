// The operators that can be reached from C: products through XBLAS, and copies through XRE.
#pragma once

#include "drivers/kunlun/device.h"

namespace tenon::kunlun {

std::vector<driver::PlanRow> plan_rows();

}  // namespace tenon::kunlun
