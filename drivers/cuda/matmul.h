// `matmul`, and `linear` without an activation, through cuBLASLt.
#pragma once

#include <vector>

#include "drivers/common/vendor_driver.h"

namespace tenon::cuda {

std::vector<driver::PlanRow> matmul_rows();

}  // namespace tenon::cuda
