// An open cpu device: a build of the kernels, and threads to run them.
#pragma once

#include <tenon/driver.h>

#include <span>

#include "drivers/cpu/team.h"
#include "kernels/cpu/kernels.h"

struct tn_driver_device {
  // Options: "isa" and "threads". Throws driver::Failure for any other, or for a bad value.
  explicit tn_driver_device(std::span<const tn_named_value> options);

  const tenon::cpu::Kernels kernels;
  tenon::cpu::Team team;
};

namespace tenon::cpu {

tn_status enumerate(uint32_t index, tn_driver_device_info* out_info);
tn_status query(tn_driver_device* device, const char* name, tn_value* out_value);

}  // namespace tenon::cpu
