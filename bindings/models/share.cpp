#include "bindings/models/share.h"

#include <algorithm>

#include "bindings/models/report.h"

namespace tenon::models {
namespace {

// Piece `index` of `count`, which differ in length by one at most.
Interval piece_of(int64_t length, int64_t index, int64_t count) {
  return {length * index / count, length * (index + 1) / count};
}

// With enough key heads, a rank takes whole ones with all their queries. Otherwise several ranks
// hold each key head, and divide its queries.
void divide_heads(const Config& config, Share& share) {
  const int64_t group = config.heads / config.key_heads;
  if (share.ranks <= config.key_heads) {
    share.key_heads = piece_of(config.key_heads, share.rank, share.ranks);
    share.heads = share.key_heads.times(group);
    return;
  }
  for (int64_t key_head = 0; key_head < config.key_heads; ++key_head) {
    const Interval holders = piece_of(share.ranks, key_head, config.key_heads);
    if (holders.contains(share.rank)) {
      const Interval queries = piece_of(group, share.rank - holders.begin, holders.size());
      share.key_heads = {key_head, key_head + 1};
      share.heads = {key_head * group + queries.begin, key_head * group + queries.end};
    }
  }
}

}  // namespace

Share Share::of(const Config& config, int64_t rank, int64_t ranks) {
  if (ranks > 1 && config.family != Family::llama) {
    fail(TN_ERROR_UNSUPPORTED, "only the Llama family can be divided among ranks, and this is {}",
         config.architecture);
  }
  if (ranks > std::min({config.heads, config.intermediate, config.vocabulary, config.hidden})) {
    fail(TN_ERROR_UNSUPPORTED,
         "{} ranks are too many for {} heads, {} feed-forward columns and {} tokens: each needs "
         "some of each",
         ranks, config.heads, config.intermediate, config.vocabulary);
  }
  Share share{
      .rank = rank,
      .ranks = ranks,
      .intermediate = piece_of(config.intermediate, rank, ranks),
      .vocabulary = piece_of(config.vocabulary, rank, ranks),
      .hidden = piece_of(config.hidden, rank, ranks),
  };
  divide_heads(config, share);
  return share;
}

}  // namespace tenon::models
