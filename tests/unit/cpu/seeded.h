#pragma once

#include <cstdint>
#include <vector>

namespace tenon::cpu::testing {

// From -1 to 1, with 7 bits after the point: exact in every format, as are sums of their products.
inline std::vector<float> seeded(int64_t count, uint64_t seed) {
  std::vector<float> values(count);
  for (float& value : values) {
    seed = seed * 6364136223846793005 + 1442695040888963407;
    value = static_cast<float>(static_cast<int64_t>(seed) >> 56) / 128;
  }
  return values;
}

}  // namespace tenon::cpu::testing
