// The options of a simulated device. docs/sim.md lists them.
#pragma once

#include <tenon/types.h>

#include <atomic>
#include <span>
#include <string>

#include "drivers/sim/streams.h"

namespace tenon::sim {

// Decides which calls of one kind fail: the one with a given number, or each with a probability.
class Injection {
 public:
  void configure(const tn_named_value& option);
  // Counts a call. The answer depends only on the seed and on the call's number.
  bool strikes(uint64_t seed);

 private:
  uint64_t number_ = 0;
  double probability_ = 0;
  uint64_t salt_ = 0;
  std::atomic<uint64_t> calls_{0};
};

struct Options {
  explicit Options(std::span<const tn_named_value> options);

  std::string profile = "generic";
  uint64_t memory_size = uint64_t{4} << 30;
  bool subgraphs = true;
  Pace pace{.jitter = std::chrono::microseconds(400)};

  Injection fail_allocation;
  Injection fail_submission;
  Injection fail_transfer;
  Injection fail_launch;
  Injection lose_device;
};

}  // namespace tenon::sim
