// The program's own operator new and aligned_alloc, which the libraries and the drivers use too.
// They count what is live, and fail when a test says so.
#pragma once

#include <cstdint>
#include <string>

namespace tenon::testing::heap {

enum class Shortage : uint8_t {
  once,     // one allocation fails
  lasting,  // so does every later one, on every thread
};

// Of operator new.
int64_t live_blocks();
int64_t live_bytes();

// Counts allocations from 1, and starts a shortage at that number. No allocation has the number 0.
void fail_at(int64_t number, Shortage shortage);
void end_shortage();
int64_t allocations();

// The calls that led to the first failure, as modules and offsets for addr2line.
std::string failure_stack();

}  // namespace tenon::testing::heap
