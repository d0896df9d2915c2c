// The most that the host's processors and memory can do, measured with code that shares nothing
// with the drivers and uses the widest vectors that the processor has.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

namespace tenon::benchmark {

// One round of independent f32 multiply-adds on registers, in GFLOP/s.
double fma_peak(int64_t threads);

// Reads of a buffer far larger than the caches, on huge pages where the system has them.
class MemoryBandwidth {
 public:
  // Tries several numbers of streams for each thread, with and without prefetching, and keeps the
  // two fastest.
  explicit MemoryBandwidth(int64_t threads);
  ~MemoryBandwidth();
  MemoryBandwidth(const MemoryBandwidth&) = delete;
  MemoryBandwidth& operator=(const MemoryBandwidth&) = delete;

  // One round, in GB/s: the better of a pass with each.
  double measure() const;

  struct Pattern {
    size_t streams;
    size_t prefetch_distance;  // in bytes; 0 for none
  };

 private:
  double measure(Pattern pattern) const;

  int64_t threads_;
  std::span<std::byte> buffer_;
  std::array<Pattern, 2> best_{};
};

}  // namespace tenon::benchmark
