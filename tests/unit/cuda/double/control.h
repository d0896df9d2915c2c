// A strict stand-in for libcuda, cuBLASLt, NCCL and NVRTC, in one library.
//
// It does the worst that the real ones may: queued work runs only when something waits for it, new
// memory is poisoned, and f32 products use TF32 unless that is ruled out. Misuse that they might
// let pass aborts the process with the broken rule. Its NVRTC builds CUDA text with the host's
// compiler, so kernels run, each thread of a block as a coroutine.
#pragma once

#include <tenon/types.h>

#include <cstdint>
#include <string>
#include <vector>

namespace tenon::cuda_double {

struct Settings {
  int device_count = 2;
  int driver_version = 13000;
  int architecture = 80;
  int largest_grid = 65535;
  uint64_t memory_size = uint64_t{1} << 30;
  bool has_algorithms = true;       // for cuBLASLt
  bool collect_violations = false;  // instead of aborting
};

// These have plain names, since the build hides every C++ one.

// Change them only while no other thread uses the library.
TN_EXPORT Settings& settings() asm("cuda_double_settings");

// Makes one call fail with `code`: the one that follows `calls_before` others. With a function's
// name, only calls of that function count. Calls that destroy something never fail. Waiting and
// recording an event fail as a crashed kernel makes them: the context is ruined.
TN_EXPORT void inject(int code, int calls_before = 0,
                      const std::string& function = "") asm("cuda_double_inject");
// Withdraws the injection, and says whether it had struck.
TN_EXPORT bool end_injection() asm("cuda_double_end_injection");

// Makes the next kernel end in an illegal address, which ruins its context.
TN_EXPORT void crash_next_kernel() asm("cuda_double_crash_next_kernel");

TN_EXPORT std::vector<std::string> take_violations() asm("cuda_double_take_violations");

// What exists now, such as "2 stream, 1 context"; "" if nothing does.
TN_EXPORT std::string live_objects() asm("cuda_double_live_objects");

// The calls of a function so far. "pageable copy" counts copies that could not be asynchronous.
TN_EXPORT int64_t call_count(const std::string& function) asm("cuda_double_call_count");

// The contexts on this thread's stack.
TN_EXPORT size_t context_depth() asm("cuda_double_context_depth");

}  // namespace tenon::cuda_double
