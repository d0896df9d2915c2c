// A compute core: it runs a kernel's blocks, one at a time, from a scratchpad that DMA fills.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <stdexcept>
#include <vector>

#include "kernels/primitives/built_kernel.h"

namespace tenon::sim {

// The device memory that a kernel may reach through one of its buffers.
struct Port {
  std::span<std::byte> bytes;
  uint64_t origin = 0;  // where in `bytes` the kernel's element 0 lies
  bool writable = true;
};

// What a transfer throws instead of going out of bounds.
class TransferError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// Tells whether the kernel reported a fault.
bool run_kernel(const kernels::BuiltKernel& kernel, uint64_t block_count, const void* arguments,
                std::span<const Port> ports);

}  // namespace tenon::sim
