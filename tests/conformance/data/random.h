// Seeded numbers that are the same with every compiler and standard library.
#pragma once

#include <cstdint>
#include <string_view>

namespace tenon::conformance {

// SplitMix64.
class Random {
 public:
  // Each name gives its own sequence, so a case draws the same data whatever ran before it.
  Random(uint64_t seed, std::string_view name) : state_(seed) {
    for (const char letter : name) {
      state_ = bits() + static_cast<unsigned char>(letter);
    }
  }

  uint64_t bits() {
    state_ += 0x9E3779B97F4A7C15;
    uint64_t mixed = (state_ ^ (state_ >> 30)) * 0xBF58476D1CE4E5B9;
    mixed = (mixed ^ (mixed >> 27)) * 0x94D049BB133111EB;
    return mixed ^ (mixed >> 31);
  }

  // From `low` to `high`, both included.
  int64_t integer(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(bits() % static_cast<uint64_t>(high - low + 1));
  }

  double real(double low, double high) {
    return low + ((high - low) * static_cast<double>(bits() >> 11) * 0x1p-53);
  }

  bool one_in(uint64_t count) { return bits() % count == 0; }

 private:
  uint64_t state_;
};

}  // namespace tenon::conformance
