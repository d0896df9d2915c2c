// The portable kernels, built ahead of time, and the launch of any work that is made of them.
#pragma once

#include <tenon/driver_kernels.h>

#include <memory>
#include <string>
#include <vector>

#include "drivers/sim/core.h"
#include "drivers/sim/memory.h"

namespace tenon::sim {

// What becomes of a bad index.
struct FaultReporting {
  bool expected = false;  // if not, the runtime promised that there are none
  tn_driver_binding word{};
  uint32_t code = 0;
};

// Kernels to run in order as one launch, with all that they use.
struct Job {
  struct Step {
    const kernels::BuiltKernel* kernel;
    uint64_t block_count;
    std::vector<uint64_t> arguments;
    std::vector<Port> ports;
    uint32_t fault_code = 0;  // 0 for the launch's
  };

  std::string label;
  std::vector<Step> steps;
  std::span<std::byte> workspace;  // poisoned first
  std::vector<std::shared_ptr<const void>> in_use;
};

void submit(Device& device, tn_driver_stream* stream, Job job, const FaultReporting& reporting);

extern const tn_kernels_extension kernels_extension;

}  // namespace tenon::sim
