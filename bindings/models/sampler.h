#pragma once

#include <cstdint>
#include <span>

namespace tenon::models {

struct Sampling {
  double temperature = 1;
  int64_t top_k = 0;
  double top_p = 1;
};

void check_sampling(const Sampling& sampling);

// The token that `uniform`, from 0 up to 1, selects. Its probability is never zero.
int64_t sample(const Sampling& sampling, std::span<const float> logits, double uniform);

}  // namespace tenon::models
