// What the double's operators need of its runtime. Call these inside `enter`.
#pragma once

#include "drivers/ascend/api.h"
#include "tests/unit/ascend/double/control.h"
#include "tests/unit/vendor_double/machine.h"

namespace tenon::ascend_double {

using vendor_double::enter;
using vendor_double::enter_clean_up;
using vendor_double::require;
using Handle = const void*;

// Of the thread's context, which it requires.
int current_device();

// The work is skipped once a crash has stopped its context.
void enqueue(Handle stream, std::function<void()> work);
// The same, for work that may be made to crash.
void enqueue_kernel(Handle stream, std::function<void()> work);

constexpr uint64_t block_size = 32;

inline uint64_t whole_blocks(uint64_t size) {
  return (size + block_size - 1) / block_size * block_size;
}

inline bool is_aligned(Handle address, uint64_t alignment) {
  return reinterpret_cast<uintptr_t>(address) % alignment == 0;
}

}  // namespace tenon::ascend_double
