// The primitives' target header for the simulated NPU. Its cores compute from a scratchpad that DMA
// fills, so TN_GLOBAL is not defined, and a kernel that tries to address device memory does not
// compile. core.cpp holds the transfers.
#pragma once

#include <tenon/driver_kernels.h>

#include <array>

#include "kernels/primitives/targets/host_language.h"
#include "kernels/primitives/window.h"

#define TN_WITHOUT_F64

namespace tenon::sim {
class Channel;
}

struct tn_buffer {
  const tenon::sim::Channel* channel;
};

struct tn_context {
  tn_i64 block;
  std::array<tn_buffer, TN_KERNEL_MAX_BUFFERS> buffers;
  bool* faulted;
};

inline void tn_report_fault(const tn_context* context) {
  *context->faulted = true;
}

// Each stops the kernel if it would reach outside its buffer or outside the scratchpad.
void tn_copy_in(void* tile, int slot_size, tn_buffer buffer, int element_size, tn_window window);
void tn_copy_out(tn_buffer buffer, int element_size, const void* tile, int slot_size,
                 tn_window window);
void tn_copy_in_at(void* tile, int slot_size, tn_buffer buffer, int element_size,
                   const tn_i64* offsets, int count);
void tn_copy_out_at(tn_buffer buffer, int element_size, const void* tile, int slot_size,
                    const tn_i64* offsets, int count);
