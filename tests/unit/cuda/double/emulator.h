// CUDA C++ for the host's compiler: the double's NVRTC puts this in front of a kernel, and
// EMULATE_KERNEL behind it. A thread runs until its next barrier, and the last one goes first, so a
// missing barrier gives a wrong result every time.
#pragma once

#include <math.h>
#include <ucontext.h>

#include <cstring>

#include "image.h"

// NOLINTBEGIN(readability-identifier-naming)
#define __device__
#define __global__
#define __grid_constant__
#define __launch_bounds__(threads)
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __shared__ static

#define __float_as_uint(value) __builtin_bit_cast(unsigned, static_cast<float>(value))
#define __uint_as_float(bits) __builtin_bit_cast(float, static_cast<unsigned>(bits))
#define __double_as_longlong(value) __builtin_bit_cast(long long, static_cast<double>(value))
#define __longlong_as_double(bits) __builtin_bit_cast(double, static_cast<long long>(bits))
#define atomicExch(place, value) (*(place) = (value))
#define __syncthreads() emulator::switch_to(emulator::current(), emulator::scheduler)

static struct {
  unsigned x;
} threadIdx, blockIdx;
// NOLINTEND(readability-identifier-naming)

namespace emulator {

constexpr unsigned most_threads = 1024;
constexpr size_t stack_size = 32 << 10;

// swapcontext makes a system call each time, so it only starts a coroutine.
struct Coroutine {
  void* registers[5];
  bool started;
  bool finished;
};

static Coroutine scheduler;
static Coroutine threads[most_threads];
alignas(64) static char stacks[most_threads][stack_size];
static void (*kernel)();

static Coroutine& current() {
  return threads[threadIdx.x];
}

static void switch_to(Coroutine& from, Coroutine& to);

static void run_blocks() {
  while (true) {
    kernel();
    current().finished = true;
    switch_to(current(), scheduler);
  }
}

__attribute__((noinline)) static void resume(Coroutine& coroutine) {
  if (coroutine.started) {
    __builtin_longjmp(coroutine.registers, 1);
  }
  static ucontext_t context;
  getcontext(&context);
  context.uc_stack = {stacks[threadIdx.x], 0, stack_size};
  makecontext(&context, run_blocks, 0);
  setcontext(&context);
}

__attribute__((noinline)) static void switch_to(Coroutine& from, Coroutine& to) {
  from.started = true;
  asm volatile("" ::: "memory");
  if (__builtin_setjmp(from.registers) == 0) {
    resume(to);
  }
}

static bool run_block(unsigned thread_count) {
  unsigned finished = 0;
  while (finished == 0) {
    for (threadIdx.x = thread_count; threadIdx.x-- > 0;) {
      current().finished = false;
      switch_to(scheduler, current());
      finished += current().finished ? 1 : 0;
    }
  }
  return finished == thread_count;
}

template <auto Main, unsigned ThreadCount, typename Grid, typename Arguments>
constexpr EmulatedImage describe(void (* /*signature*/)(Grid, Arguments)) {
  static_assert(ThreadCount <= most_threads && sizeof(Grid) + sizeof(Arguments) <= 4096);
  return {ThreadCount, sizeof(Grid), sizeof(Arguments),
          [](unsigned block_count, const void* grid_bytes, const void* argument_bytes) {
            static Grid grid;
            static Arguments arguments;
            std::memcpy(&grid, grid_bytes, sizeof grid);
            std::memcpy(&arguments, argument_bytes, sizeof arguments);
            kernel = [] { Main(grid, arguments); };
            bool converged = true;
            for (blockIdx.x = 0; converged && blockIdx.x < block_count; ++blockIdx.x) {
              converged = run_block(ThreadCount);
            }
            return converged;
          }};
}

}  // namespace emulator

#define EMULATE_KERNEL                                                                   \
  extern "C" __attribute__((visibility("default"))) const EmulatedImage emulated_image = \
      emulator::describe<tn_main, TN_THREADS>(tn_main);
