#include "tests/benchmarks/machine_limits.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <new>
#include <thread>
#include <vector>

#include "tests/benchmarks/measure.h"

namespace tenon::benchmark {
namespace {

using Pattern = MemoryBandwidth::Pattern;

constexpr size_t cache_line = 64;
constexpr size_t chunk_size = size_t{4} << 20;
// Enough independent sums to fill every multiplier, within the registers that there are.
#ifdef __aarch64__
constexpr size_t chains = 24;
#else
constexpr size_t chains = 12;
#endif
constexpr size_t steps_per_piece = size_t{1} << 16;

template <typename Vector>
struct Loops {
  static constexpr size_t bytes = sizeof(Vector);

  [[gnu::always_inline]] static float multiply_add(float factor) {
    Vector sums[chains];
#pragma GCC unroll 24
    for (size_t chain = 0; chain < chains; ++chain) {
      sums[chain] = Vector{} + static_cast<float>(chain);
    }
    for (size_t step = 0; step < steps_per_piece; ++step) {
#pragma GCC unroll 24
      for (Vector& sum : sums) {
        sum = sum * factor + factor;
      }
    }
    Vector total{};
#pragma GCC unroll 24
    for (const Vector& sum : sums) {
      total += sum;
    }
    return lane_sum(total);
  }

  [[gnu::always_inline]] static float read(const std::byte* chunk, Pattern pattern) {
    constexpr size_t burst = 8 * cache_line;
    const size_t stream_size = chunk_size / pattern.streams;
    Vector sums[8] = {};
    for (size_t offset = 0; offset < stream_size; offset += burst) {
      for (size_t place = offset; place < chunk_size; place += stream_size) {
        if (pattern.prefetch_distance > 0) {
#pragma GCC unroll 8
          for (size_t line = 0; line < burst; line += cache_line) {
            __builtin_prefetch(chunk + place + pattern.prefetch_distance + line);
          }
        }
#pragma GCC unroll 32
        for (size_t part = 0; part < burst / bytes; ++part) {
          sums[part % std::size(sums)] += reinterpret_cast<const Vector*>(chunk + place)[part];
        }
      }
    }
    Vector total{};
#pragma GCC unroll 8
    for (const Vector& sum : sums) {
      total += sum;
    }
    return lane_sum(total);
  }

  [[gnu::always_inline]] static float lane_sum(const Vector& vector) {
    float total = 0;
    for (size_t lane = 0; lane < bytes / sizeof(float); ++lane) {
      total += vector[lane];
    }
    return total;
  }
};

struct Probes {
  size_t vector_size;
  float (*multiply_add)(float factor);
  float (*read)(const std::byte* chunk, Pattern pattern);
};

#define TENON_DEFINE_PROBES(name, bytes, ...)                          \
  using name##_vector = float __attribute__((vector_size(bytes)));     \
  __VA_ARGS__ float name##_multiply_add(float factor) {                \
    return Loops<name##_vector>::multiply_add(factor);                 \
  }                                                                    \
  __VA_ARGS__ float name##_read(const std::byte* chunk, Pattern how) { \
    return Loops<name##_vector>::read(chunk, how);                     \
  }                                                                    \
  constexpr Probes name{bytes, name##_multiply_add, name##_read};

TENON_DEFINE_PROBES(baseline, 16, [[gnu::noinline]])
#ifdef __x86_64__
TENON_DEFINE_PROBES(avx2, 32, [[gnu::target("avx2,fma")]])
TENON_DEFINE_PROBES(avx512, 64, [[gnu::target("avx512f")]])
#endif

Probes widest_probes() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) {
    return avx512;
  }
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    return avx2;
  }
#endif
  return baseline;
}

// The time in which the threads get through the pieces, from the moment that all are running.
double seconds_for_pieces(int64_t threads, size_t pieces,
                          const std::function<float(size_t)>& run_piece) {
  std::atomic<int64_t> absent{threads};
  std::atomic<size_t> next{0};
  std::atomic<size_t> done{0};
  std::atomic<float> results{0};  // used, so that no work can be optimised away
  const auto meet = [&] {
    for (--absent; absent > 0;) {
      std::this_thread::yield();
    }
  };
  const auto work = [&] {
    for (size_t piece = next++; piece < pieces; piece = next++) {
      results = run_piece(piece);
      ++done;
    }
  };
  std::vector<std::jthread> others;
  for (int64_t thread = 1; thread < threads; ++thread) {
    others.emplace_back([&] {
      meet();
      work();
    });
  }
  meet();
  return seconds_of([&] {
    work();
    while (done < pieces) {
      std::this_thread::yield();
    }
  });
}

size_t buffer_size() {
  constexpr size_t least = size_t{1} << 30;
  constexpr size_t times_the_cache = 8;
  const size_t cache = std::max(0L, sysconf(_SC_LEVEL3_CACHE_SIZE));
  return std::max(least, times_the_cache * cache) / chunk_size * chunk_size;
}

}  // namespace

double fma_peak(int64_t threads) {
  constexpr size_t pieces_per_thread = 256;  // a few hundredths of a second
  const Probes probes = widest_probes();
  const size_t pieces = pieces_per_thread * threads;
  const double seconds = seconds_for_pieces(threads, pieces, [&](size_t piece) {
    return probes.multiply_add(1 / static_cast<float>(piece + 2));
  });
  const size_t lanes = probes.vector_size / sizeof(float);
  return static_cast<double>(2 * lanes * chains * steps_per_piece * pieces) / seconds / 1e9;
}

MemoryBandwidth::MemoryBandwidth(int64_t threads) : threads_(threads) {
  const size_t size = buffer_size();
  void* data = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (data == MAP_FAILED) {
    throw std::bad_alloc();
  }
  madvise(data, size, MADV_HUGEPAGE);
  buffer_ = {static_cast<std::byte*>(data), size};
  std::memset(data, 1, size);  // untouched pages would all be the same one

  struct Candidate {
    Pattern pattern;
    std::vector<double> rates;
  };
  std::vector<Candidate> candidates;
  for (const size_t streams : {1, 2, 4, 8}) {
    for (const size_t distance : {0, 2048, 8192, 16384}) {
      candidates.push_back({{streams, distance}, {}});
    }
  }
  constexpr int sweeps = 5;
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    for (Candidate& candidate : candidates) {
      candidate.rates.push_back(measure(candidate.pattern));
    }
  }
  std::ranges::sort(candidates, std::greater(),
                    [](const Candidate& candidate) { return spread_of(candidate.rates).median; });
  best_ = {candidates[0].pattern, candidates[1].pattern};
}

MemoryBandwidth::~MemoryBandwidth() {
  munmap(buffer_.data(), buffer_.size());
}

double MemoryBandwidth::measure() const {
  return std::max(measure(best_[0]), measure(best_[1]));
}

double MemoryBandwidth::measure(Pattern pattern) const {
  const Probes probes = widest_probes();
  const size_t chunks = buffer_.size() / chunk_size;
  const double seconds = seconds_for_pieces(threads_, chunks, [&](size_t piece) {
    return probes.read(&buffer_[piece * chunk_size], pattern);
  });
  return static_cast<double>(buffer_.size()) / seconds / 1e9;
}

}  // namespace tenon::benchmark
