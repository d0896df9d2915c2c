// A strict stand-in for libcuda, cuBLASLt, NCCL and NVRTC, in one library.
//
// Beyond what every double does, f32 products use TF32 unless that is ruled out. Its NVRTC builds
// CUDA text with the host's compiler, so kernels run, each thread of a block as a coroutine.
//
// An injected failure of a wait, or of recording an event, is as a crashed kernel makes it: the
// context is ruined. The calls of "pageable copy" are the copies that could not be asynchronous.
#pragma once

#include "tests/unit/vendor_double/control.h"

namespace tenon::cuda_double {

struct Settings {
  int device_count = 2;
  int driver_version = 13000;
  int architecture = 80;
  int largest_grid = 65535;
  uint64_t memory_size = uint64_t{1} << 30;
  bool has_algorithms = true;  // for cuBLASLt
};

// Change them only while no other thread uses the library.
TN_EXPORT Settings& settings() asm("cuda_double_settings");

// Makes the next kernel end in an illegal address, which ruins its context.
TN_EXPORT void crash_next_kernel() asm("cuda_double_crash_next_kernel");

// The contexts on this thread's stack.
TN_EXPORT size_t context_depth() asm("cuda_double_context_depth");

}  // namespace tenon::cuda_double
