// The numbers that kernels store in a stream's fault word, so that a failure can name its node.
#pragma once

#include <cstdint>
#include <string>

#include "hal/base/error.h"

namespace tenon::hal {

// Never 0.
uint32_t fault_code(const std::string& node_name);

// The failure that a word other than 0 reports.
Error describe_fault(uint32_t code) noexcept;

}  // namespace tenon::hal
