#include "bindings/models/sampler.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "bindings/models/report.h"

namespace tenon::models {
namespace {

constexpr float infinity = std::numeric_limits<float>::infinity();

struct Candidate {
  int64_t token;
  float logit;
  double weight;  // in proportion to the probability
};

using Candidates = std::vector<Candidate>;

// A total order, so that the outcome does not depend on the library's sort.
bool likelier(const Candidate& left, const Candidate& right) {
  return left.logit != right.logit ? left.logit > right.logit : left.token < right.token;
}

int64_t likeliest(std::span<const float> logits) {
  int64_t best = 0;
  float largest = -infinity;
  for (int64_t token = 0; token < std::ssize(logits); ++token) {
    const float logit = logits[token];
    if (std::isnan(logit) || logit == infinity) {
      fail(TN_ERROR_INVALID_ARGUMENT, "cannot sample: the logit of token {} is {}", token, logit);
    }
    if (logit > largest) {
      largest = logit;
      best = token;
    }
  }
  if (largest == -infinity) {
    fail(TN_ERROR_INVALID_ARGUMENT, "cannot sample: none of the {} tokens is possible",
         logits.size());
  }
  return best;
}

double total_weight(const Candidates& candidates) {
  double total = 0;
  for (const Candidate& candidate : candidates) {
    total += candidate.weight;
  }
  return total;
}

void keep_nucleus(Candidates& candidates, double top_p) {
  // Those below this weigh less than 1 - top_p all together. Dropping them shortens the sort.
  const double total = total_weight(candidates);
  const double negligible = 0.5 * (1 - top_p) * total / static_cast<double>(candidates.size());
  std::erase_if(candidates, [=](const Candidate& each) { return each.weight < negligible; });
  std::ranges::sort(candidates, likelier);

  size_t kept = 1;
  for (double sum = candidates[0].weight; kept < candidates.size() && sum < top_p * total; ++kept) {
    sum += candidates[kept].weight;
  }
  candidates.resize(kept);
}

}  // namespace

void check_sampling(const Sampling& sampling) {
  if (!std::isfinite(sampling.temperature) || sampling.temperature < 0) {
    fail(TN_ERROR_INVALID_ARGUMENT, "temperature is {}, but must be finite and not negative",
         sampling.temperature);
  }
  if (sampling.top_k < 0) {
    fail(TN_ERROR_INVALID_ARGUMENT, "top_k is {}, but must not be negative", sampling.top_k);
  }
  if (std::isnan(sampling.top_p) || sampling.top_p <= 0 || sampling.top_p > 1) {
    fail(TN_ERROR_INVALID_ARGUMENT, "top_p is {}, but must be above 0 and at most 1",
         sampling.top_p);
  }
}

int64_t sample(const Sampling& sampling, std::span<const float> logits, double uniform) {
  const int64_t best = likeliest(logits);
  if (sampling.temperature == 0) {
    return best;
  }

  Candidates candidates;
  candidates.reserve(logits.size());
  for (int64_t token = 0; token < std::ssize(logits); ++token) {
    candidates.push_back({token, logits[token], 0});
  }
  if (sampling.top_k > 0 && sampling.top_k < std::ssize(candidates)) {
    std::ranges::partial_sort(candidates, candidates.begin() + sampling.top_k, likelier);
    candidates.resize(sampling.top_k);
  }
  for (Candidate& candidate : candidates) {
    candidate.weight = std::exp((double{candidate.logit} - logits[best]) / sampling.temperature);
  }
  if (sampling.top_p < 1) {
    keep_nucleus(candidates, sampling.top_p);
  }

  // The comparison is strict, so a token that adds nothing to the sum is never the first past it.
  const double threshold = uniform * total_weight(candidates);
  double sum = 0;
  for (const Candidate& candidate : candidates) {
    sum += candidate.weight;
    if (sum > threshold) {
      return candidate.token;
    }
  }
  return best;
}

}  // namespace tenon::models
