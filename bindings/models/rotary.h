// Rotary positions, and the ways of stretching them over a longer context.
#pragma once

#include <cstdint>
#include <vector>

#include "bindings/models/json.h"

namespace tenon::models {

struct Rotary {
  std::vector<float> frequencies;  // radians per position, for each pair of features
  float amplitude = 1;             // multiplies cos and sin
};

Rotary read_rotary(const Json& config, int64_t head_size, int64_t context);

}  // namespace tenon::models
