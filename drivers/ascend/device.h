// An open Ascend device. It works in the default context, which it shares with other CANN code.
#pragma once

#include <memory>

#include "drivers/ascend/libraries.h"
#include "drivers/common/vendor_driver.h"

namespace tenon::ascend {

using driver::DeviceAddress;

// For operands, workspace and asynchronous copies.
constexpr uint64_t alignment = 64;
// A kernel may touch its operand rounded up to 32 bytes, and 32 bytes more.
constexpr uint64_t tail_padding = 64;

std::unique_ptr<driver::VendorDevice> open_device(int ordinal);

inline Stream handle_of(const driver::VendorStream& stream) {
  return static_cast<Stream>(stream.handle());
}

}  // namespace tenon::ascend
