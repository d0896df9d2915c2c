#include "drivers/reference/operator.h"

namespace tenon::reference {
namespace {

void run_iota(const Call& call) {
  for (const Index& at : call.result().indices()) {
    call.result().store(at, at[0]);
  }
}

using Block = std::array<uint32_t, 4>;

uint32_t low(uint64_t value) {
  return static_cast<uint32_t>(value);
}

uint32_t high(uint64_t value) {
  return static_cast<uint32_t>(value >> 32);
}

// Philox4x32-10, from Salmon et al., "Parallel random numbers: as easy as 1, 2, 3" (2011).
Block philox(uint64_t seed, uint64_t counter) {
  constexpr int rounds = 10;
  constexpr std::array<uint64_t, 2> multipliers = {0xD2511F53, 0xCD9E8D57};
  constexpr std::array<uint32_t, 2> key_steps = {0x9E3779B9, 0xBB67AE85};

  std::array<uint32_t, 2> key = {low(seed), high(seed)};
  Block block = {low(counter), high(counter), 0, 0};
  for (int round = 0; round < rounds; ++round) {
    const uint64_t first = multipliers[0] * block[0];
    const uint64_t second = multipliers[1] * block[2];
    block = {high(second) ^ block[1] ^ key[0], low(second), high(first) ^ block[3] ^ key[1],
             low(first)};
    key[0] += key_steps[0];
    key[1] += key_steps[1];
  }
  return block;
}

// Element `position` of the sequence that starts at `state`.
uint64_t random_word(const Tensor& state, uint64_t position) {
  return philox(state.load<uint64_t>({0}), state.load<uint64_t>({1}) + position / 4)[position % 4];
}

double to_fraction(uint64_t word) {
  return static_cast<double>(word >> 8) * 0x1p-24;
}

void run_random(const Call& call) {
  uint64_t position = 0;
  for (const Index& at : call.result().indices()) {
    const uint64_t word = random_word(call.inputs[0], position++);
    if (call.result().dtype() == TN_F32) {
      call.result().store(at, to_fraction(word));
    } else {
      call.result().store(at, word);
    }
  }
}

void run_dropout(const Call& call) {
  const double probability = call.node.real("probability");
  uint64_t position = 0;
  for (const Index& at : call.result().indices()) {
    const bool is_kept = to_fraction(random_word(call.inputs[1], position++)) >= probability;
    call.result().store(at, is_kept ? call.inputs[0].load(at) / (1 - probability) : 0);
    call.outputs[1].store(at, is_kept);
  }
}

}  // namespace

std::span<const Operator> generation_operators() {
  static constexpr Operator operators[] = {
      {"iota", Class::core, 0, "length dtype", run_iota},
      {"random", Class::core, 1, "shape dtype", run_random},
      {"dropout", Class::composite, 2, "probability", run_dropout},
  };
  return operators;
}

}  // namespace tenon::reference
