// Philox4x32-10, from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3" (2011). Each
// word of a block has a 64-bit lane, whose high half is ignored, so a product needs one
// instruction.
#include "kernels/cpu/training_kernels.h"
#include "kernels/cpu/vector.h"

namespace tenon::cpu::TENON_ISA {
namespace {

using Pairs = uint64_t __attribute__((vector_size(sizeof(Words))));

constexpr int64_t vector_blocks = lanes / 2;
// A round is a chain of dependent instructions, so several vectors of blocks go together.
constexpr int64_t chains = registers / 8;
constexpr int64_t batch_vectors = 2 * chains;
constexpr uint64_t low_half = 0xFFFFFFFF;

TENON_INLINE Pairs multiply_low_halves(Pairs x, uint64_t factor) {
#if defined(__AVX512F__)
  return bits_as<Pairs>(
      _mm512_maskz_mul_epu32(0xFF, bits_as<__m512i>(x), bits_as<__m512i>(Pairs{} + factor)));
#elif defined(__AVX2__)
  return bits_as<Pairs>(_mm256_mul_epu32(bits_as<__m256i>(x), bits_as<__m256i>(Pairs{} + factor)));
#else
  return (x & low_half) * factor;
#endif
}

template <size_t... Lane>
TENON_INLINE Pairs block_numbers(std::index_sequence<Lane...> /*lanes*/) {
  return Pairs{Lane...};
}

// Whole blocks from `First` on, given the first two words of each and the last two.
template <size_t First, size_t... Lane>
TENON_INLINE Words join_blocks(Pairs front, Pairs back, std::index_sequence<Lane...> /*lanes*/) {
  return bits_as<Words>(
      __builtin_shufflevector(front, back, (First + Lane / 2 + Lane % 2 * vector_blocks)...));
}

TENON_INLINE void generate(uint64_t seed, uint64_t counter, Words (&words)[batch_vectors]) {
  constexpr int rounds = 10;
  constexpr uint64_t multipliers[] = {0xD2511F53, 0xCD9E8D57};
  constexpr uint64_t key_steps[] = {0x9E3779B9, 0xBB67AE85};
  constexpr std::make_index_sequence<vector_blocks> each_block;

  Pairs blocks[chains][4] = {};
  TENON_UNROLL
  for (int64_t chain = 0; chain < chains; ++chain) {
    blocks[chain][0] = block_numbers(each_block) + (counter + chain * vector_blocks);
    blocks[chain][1] = blocks[chain][0] >> 32;
  }
  Pairs keys[] = {Pairs{} + seed, Pairs{} + (seed >> 32)};
  for (int round = 0; round < rounds; ++round) {
    TENON_UNROLL
    for (auto& block : blocks) {
      const Pairs first = multiply_low_halves(block[0], multipliers[0]);
      const Pairs second = multiply_low_halves(block[2], multipliers[1]);
      block[0] = (second >> 32) ^ block[1] ^ keys[0];
      block[1] = second;
      block[2] = (first >> 32) ^ block[3] ^ keys[1];
      block[3] = first;
    }
    keys[0] += key_steps[0];
    keys[1] += key_steps[1];
  }
  TENON_UNROLL
  for (int64_t chain = 0; chain < chains; ++chain) {
    const Pairs front = (blocks[chain][0] & low_half) | blocks[chain][1] << 32;
    const Pairs back = (blocks[chain][2] & low_half) | blocks[chain][3] << 32;
    words[2 * chain] = join_blocks<0>(front, back, each_block);
    words[2 * chain + 1] = join_blocks<vector_blocks / 2>(front, back, each_block);
  }
}

// Calls body(words, first, count) for each vector of the run.
template <typename Body>
TENON_INLINE void for_each_words(RandomRun run, Body body) {
  constexpr int64_t batch = batch_vectors * lanes;
  for (int64_t start = 0; start < run.count; start += batch) {
    Words words[batch_vectors];
    generate(run.seed, run.counter + start / 4, words);
    for_each_vector(lesser(batch, run.count - start), [&](int64_t first, int64_t count) {
      body(words[first / lanes], start + first, count);
    });
  }
}

[[gnu::flatten]] void random_words(RandomRun run, void* result) {
  for_each_words(run, [&](Words words, int64_t first, int64_t count) {
    store_lanes(static_cast<uint32_t*>(result) + first, words, count);
  });
}

[[gnu::flatten]] void random_fractions(RandomRun run, void* result) {
  for_each_words(run, [&](Words words, int64_t first, int64_t count) {
    const Floats whole = __builtin_convertvector(bits_as<Integers>(words >> 8), Floats);
    store(static_cast<float*>(result) + first, whole * 0x1p-24F, count);
  });
}

[[gnu::flatten]] void dropout(RandomRun run, const DropoutRun& shared) {
  const DropoutRun job = shared;  // a copy that the stores cannot alias
  for_each_words(run, [&](Words words, int64_t first, int64_t count) {
    const Integers is_kept = words >> 8 >= job.threshold;
    store(job.result + first, is_kept ? load(job.x + first, count) * job.factor : Floats{}, count);
    const Bytes flags =
        __builtin_convertvector(__builtin_convertvector(is_kept & 1, HalfWords), Bytes);
    __builtin_memcpy(job.mask + first, &flags, count);
  });
}

}  // namespace

extern constexpr RandomKernels random_kernels{
    .words = random_words,
    .fractions = random_fractions,
    .dropout = dropout,
};

}  // namespace tenon::cpu::TENON_ISA
