// The gradient of a convolution's filters, and the search for the maxima of a pool.
#include "kernels/cpu/training_kernels.h"
#include "kernels/cpu/vector.h"

namespace tenon::cpu::TENON_ISA {
namespace {

// Those of a panel of the window kernels.
constexpr int64_t most_vectors = registers == 32 ? 4 : 2;

// The sums of a tile leave registers for a row of the gradients and an element of x. Its channels
// are neighbours, so a narrow panel can take more of them at no cost in pointers.
constexpr int64_t most_channels(int64_t vectors) {
  constexpr int64_t useful = 16;
  constexpr int64_t sums = registers * 3 / 4;
  return sums / vectors < useful ? sums / vectors : useful;
}

template <int64_t Channels, int64_t Vectors>
[[gnu::noinline]] void add_tile(const TapSums& job, int64_t first_channel) {
  Floats sums[Channels][Vectors];
  TENON_UNROLL
  for (int64_t index = 0; index < Channels * Vectors; ++index) {
    sums[index / Vectors][index % Vectors] = Floats{};
  }
  const int64_t x_step = job.x_step;
  for (const PixelRun* run = job.runs; run != job.runs + job.run_count; ++run) {
    const float* x = job.x + run->x + first_channel;
    const float* gradient = job.gradients + run->first_row * Vectors * lanes;
    const float* const end = gradient + run->count * Vectors * lanes;
    do {
      Floats row[Vectors];
      TENON_UNROLL
      for (int64_t vector = 0; vector < Vectors; ++vector) {
        row[vector] = load(gradient + vector * lanes);
      }
      TENON_UNROLL
      for (int64_t channel = 0; channel < Channels; ++channel) {
        const Floats factor = splat(x[channel]);
        TENON_UNROLL
        for (int64_t vector = 0; vector < Vectors; ++vector) {
          add_product(sums[channel][vector], factor, row[vector]);
        }
      }
      x += x_step;
      gradient += Vectors * lanes;
    } while (gradient != end);
  }
  const int64_t sum_stride = job.sum_stride;
  float* totals = job.sums + first_channel * sum_stride;
  TENON_UNROLL
  for (int64_t channel = 0; channel < Channels; ++channel) {
    TENON_UNROLL
    for (int64_t vector = 0; vector < Vectors; ++vector) {
      store(totals + vector * lanes, load(totals + vector * lanes) + sums[channel][vector]);
    }
    totals = opaque(totals + sum_stride);
  }
}

using SumTile = void (*)(const TapSums& job, int64_t first_channel);

template <int64_t Vectors, int64_t Channels = most_channels(Vectors)>
SumTile find_sum_tile(int64_t channels) {
  if constexpr (Channels > 1) {
    if (channels < Channels) {
      return find_sum_tile<Vectors, Channels - 1>(channels);
    }
  }
  return add_tile<Channels, Vectors>;
}

// Tiles differ by one channel at most, since a much smaller one would idle the multipliers.
template <int64_t Vectors = most_vectors>
void add_to_filters(const TapSums& job) {
  if constexpr (Vectors > 1) {
    if (job.columns <= (Vectors - 1) * lanes) {
      add_to_filters<Vectors - 1>(job);
      return;
    }
  }
  constexpr int64_t most = most_channels(Vectors);
  const int64_t tiles = (job.channels + most - 1) / most;
  const int64_t size = job.channels / tiles;
  const int64_t larger_tiles = job.channels % tiles;
  const SumTile smaller = find_sum_tile<Vectors>(size);
  const SumTile larger = find_sum_tile<Vectors>(size + 1);
  for (int64_t tile = 0; tile < tiles; ++tile) {
    (tile < larger_tiles ? larger : smaller)(job, tile * size + lesser(tile, larger_tiles));
  }
}

[[gnu::flatten]] void add_to_depthwise_filters(const TapSums& job) {
  const int64_t width = (job.columns + lanes - 1) / lanes * lanes;
  for_each_vector(job.columns, [&](int64_t first, int64_t count) {
    Floats total = load(job.sums + first);
    // Each run has a sum of its own, so that the next can start before it ends.
    for (const PixelRun* run = job.runs; run != job.runs + job.run_count; ++run) {
      Floats sum{};
      for (int64_t pixel = 0; pixel < run->count; ++pixel) {
        sum += load(job.x + run->x + pixel * job.x_step + first, count) *
               load(job.gradients + (run->first_row + pixel) * width + first);
      }
      total += sum;
    }
    store(job.sums + first, total);
  });
}

// For a vector of channels, the position of the first NaN, or else of the first greatest element.
TENON_INLINE Integers find_winners(const PoolSearch& search, const float* x, int64_t count) {
  Floats greatest = load(x + search.taps[0].x, count);
  Integers winners = Integers{} + search.taps[0].position;
  for (const PoolTap* tap = search.taps + 1; tap != search.taps + search.tap_count; ++tap) {
    const Floats value = load(x + tap->x, count);
    // Only a NaN fails the first comparison.
    const Floats challenger = greatest >= -infinity ? value : greatest;
    const Integers position = greatest >= -infinity ? Integers{} + tap->position : winners;
    winners = challenger <= greatest ? winners : position;
    greatest = challenger <= greatest ? greatest : challenger;
  }
  return winners;
}

[[gnu::flatten]] void locate_maxima(const PoolSearch& shared, int32_t position,
                                    int32_t position_step, int64_t* indices, int64_t index_step) {
  using Indices = int64_t __attribute__((vector_size(2 * sizeof(Integers))));
  const PoolSearch search = shared;  // a copy that the stores cannot alias
  for (int64_t pixel = 0; pixel < search.pixels; ++pixel) {
    const auto start = static_cast<int32_t>(position + pixel * position_step);
    for_each_vector(search.channels, [&](int64_t first, int64_t count) {
      const Integers found = find_winners(search, search.x + pixel * search.x_step + first, count);
      const Indices wide = __builtin_convertvector(found + start, Indices);
      __builtin_memcpy(indices + pixel * index_step + first, &wide, count * sizeof(int64_t));
    });
  }
}

[[gnu::flatten]] void add_at_maxima(const PoolSearch& shared, const float* gradient,
                                    int64_t gradient_step, float* result, int64_t result_step) {
  const PoolSearch search = shared;  // likewise
  for (int64_t pixel = 0; pixel < search.pixels; ++pixel) {
    for_each_vector(search.channels, [&](int64_t first, int64_t count) {
      const Integers found = find_winners(search, search.x + pixel * search.x_step + first, count);
      const Floats share = load(gradient + pixel * gradient_step + first, count);
      for (const PoolTap* tap = search.taps; tap != search.taps + search.tap_count; ++tap) {
        float* place = result + pixel * result_step + tap->result + first;
        const Floats before = load(place, count);
        store(place, found == tap->position ? before + share : before, count);
      }
    });
  }
}

}  // namespace

extern constexpr WindowGradientKernels window_gradient_kernels{
    .add_to_filters = add_to_filters<>,
    .add_to_depthwise_filters = add_to_depthwise_filters,
    .locate_maxima = locate_maxima,
    .add_at_maxima = add_at_maxima,
};

}  // namespace tenon::cpu::TENON_ISA
