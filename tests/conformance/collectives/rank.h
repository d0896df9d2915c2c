// One process of a job, and the cases that such processes run together.
#pragma once

#include "tests/conformance/data/tensor.h"
#include "tests/conformance/runtime/bench.h"

namespace tenon::conformance {

// The other ranks would wait for one that left in mid-case, so a wrong result is only noted.
class Rank {
 public:
  Rank(Context& context, Comm comm)
      : bench(context), comm(std::move(comm)), index(this->comm.rank()), count(this->comm.size()) {}

  void note(const std::string& mistake) { mistake_ = mistake_.empty() ? mistake : mistake_; }
  // The first, or "".
  [[nodiscard]] const std::string& mistake() const { return mistake_; }

  Bench bench;  // whose random numbers are the same on every rank
  Comm comm;
  uint32_t index;
  uint32_t count;

 private:
  std::string mistake_;
};

struct RankCase {
  std::string name;  // between "collectives/" and the number of ranks
  std::function<void(Rank&)> run;
  uint32_t least_ranks = 1;
};

// Each collective alone, in each dtype.
std::vector<RankCase> value_cases();
// Collectives among other work: on streams, in graphs, and on subsets.
std::vector<RankCase> context_cases();
// Both, in that order.
std::vector<RankCase> rank_cases();

// The name of the kit's case that runs `test` on so many ranks.
std::string full_name(const RankCase& test, uint32_t rank_count);

// The body of a rank's process. Gives its exit status.
int serve_as_rank(const Target& target, const std::vector<std::string>& peers, uint64_t seed);

}  // namespace tenon::conformance
