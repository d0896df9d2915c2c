// What a kernel that the double's NVRTC built exports, as `emulated_image`.
#pragma once

#include <cstddef>

struct EmulatedImage {
  unsigned block_threads;
  size_t grid_size;  // of the kernel's first parameter
  size_t argument_size;
  // Gives false if the threads of a block did not all reach the same barriers.
  bool (*run)(unsigned block_count, const void* grid, const void* arguments);
};
