#include "tests/unit/robustness/heap.h"

#include <execinfo.h>
#include <malloc.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cstdlib>
#include <memory>
#include <new>
#include <span>

namespace tenon::testing::heap {
namespace {

std::atomic<int64_t> blocks{0};
std::atomic<int64_t> bytes{0};
std::atomic<int64_t> count{0};
std::atomic<int64_t> first_failing{0};
std::atomic<int64_t> last_failing{0};
std::atomic<bool> failed{false};
std::array<void*, 32> stack;
std::atomic<int> stack_depth{0};

void* try_allocate(size_t size, size_t alignment) {
  const int64_t number = ++count;
  if (number >= first_failing && number <= last_failing) {
    if (!failed.exchange(true)) {
      stack_depth = backtrace(stack.data(), stack.size());
    }
    return nullptr;
  }
  void* block = nullptr;
  const size_t least = alignof(std::max_align_t);
  return posix_memalign(&block, std::max(alignment, least), size) == 0 ? block : nullptr;
}

void* try_new(size_t size, std::align_val_t alignment = {}) {
  void* block = try_allocate(size, static_cast<size_t>(alignment));
  if (block != nullptr) {
    ++blocks;
    bytes += static_cast<int64_t>(malloc_usable_size(block));
  }
  return block;
}

void* checked_new(size_t size, std::align_val_t alignment = {}) {
  void* block = try_new(size, alignment);
  if (block == nullptr) {
    throw std::bad_alloc();
  }
  return block;
}

void discard(void* block) {
  if (block != nullptr) {
    --blocks;
    bytes -= static_cast<int64_t>(malloc_usable_size(block));
    std::free(block);
  }
}

}  // namespace

int64_t live_blocks() {
  return blocks;
}

int64_t live_bytes() {
  return bytes;
}

void fail_at(int64_t number, Shortage shortage) {
  failed = false;
  count = 0;
  first_failing = number;
  last_failing = shortage == Shortage::lasting && number != 0 ? INT64_MAX : number;
}

void end_shortage() {
  last_failing = 0;
}

int64_t allocations() {
  return count;
}

std::string failure_stack() {
  const int depth = stack_depth;
  const std::unique_ptr<char*, decltype(&std::free)> frames(backtrace_symbols(stack.data(), depth),
                                                            &std::free);
  std::string text;
  for (const char* frame : std::span(frames.get(), depth)) {
    text += std::string(frame) + "\n";
  }
  return text;
}

}  // namespace tenon::testing::heap

namespace heap = tenon::testing::heap;

// A sanitizer replaces each form by itself, so none can be left to forward to another.
// clang-format off
// NOLINTBEGIN(readability-named-parameter, readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility push(default)
using std::align_val_t;
using std::nothrow_t;
extern "C" void* aligned_alloc(size_t alignment, size_t size) noexcept { return heap::try_allocate(size, alignment); }
void* operator new(size_t size) { return heap::checked_new(size); }
void* operator new[](size_t size) { return heap::checked_new(size); }
void* operator new(size_t size, align_val_t to) { return heap::checked_new(size, to); }
void* operator new[](size_t size, align_val_t to) { return heap::checked_new(size, to); }
void* operator new(size_t size, const nothrow_t&) noexcept { return heap::try_new(size); }
void* operator new[](size_t size, const nothrow_t&) noexcept { return heap::try_new(size); }
void* operator new(size_t size, align_val_t to, const nothrow_t&) noexcept { return heap::try_new(size, to); }
void* operator new[](size_t size, align_val_t to, const nothrow_t&) noexcept { return heap::try_new(size, to); }
void operator delete(void* block) noexcept { heap::discard(block); }
void operator delete[](void* block) noexcept { heap::discard(block); }
void operator delete(void* block, size_t) noexcept { heap::discard(block); }
void operator delete[](void* block, size_t) noexcept { heap::discard(block); }
void operator delete(void* block, align_val_t) noexcept { heap::discard(block); }
void operator delete[](void* block, align_val_t) noexcept { heap::discard(block); }
void operator delete(void* block, size_t, align_val_t) noexcept { heap::discard(block); }
void operator delete[](void* block, size_t, align_val_t) noexcept { heap::discard(block); }
#pragma GCC visibility pop
// NOLINTEND(readability-named-parameter, readability-inconsistent-declaration-parameter-name)
// clang-format on
