// The primitives' target header for kernels that run on the host's own memory.
#pragma once

#include <tenon/driver_kernels.h>

#include <array>
#include <atomic>

#include "kernels/primitives/targets/host_language.h"

#define TN_GLOBAL

struct tn_buffer {
  tn_u8* address;
};

struct tn_context {
  tn_i64 block;
  std::array<tn_buffer, TN_KERNEL_MAX_BUFFERS> buffers;
  std::atomic<bool>* faulted;
};

inline void tn_report_fault(const tn_context* context) {
  context->faulted->store(true, std::memory_order_relaxed);
}
