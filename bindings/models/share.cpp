#include "bindings/models/share.h"

#include <algorithm>

#include "bindings/models/quantization.h"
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

// Cut between the groups of quantisation, the weights round as the whole matrix's do.
Interval divide_columns(int64_t columns, int64_t rank, int64_t ranks) {
  const int64_t unit = columns >= ranks * quantization_group_size ? quantization_group_size : 1;
  const Interval piece = piece_of(columns / unit, rank, ranks).times(unit);
  return {piece.begin, rank == ranks - 1 ? columns : piece.end};
}

}  // namespace

Share Share::of(const Config& config, int64_t rank, int64_t ranks) {
  if (ranks > 1 && config.family != Family::llama) {
    fail(TN_ERROR_UNSUPPORTED, "only the Llama family can be divided among ranks, and this is {}",
         config.architecture);
  }
  const int64_t longest = (config.vocabulary + ranks - 1) / ranks;
  if (ranks > config.heads || ranks > config.intermediate ||
      longest * (ranks - 1) >= config.vocabulary) {
    fail(TN_ERROR_UNSUPPORTED,
         "{} ranks are too many for {} heads, {} feed-forward columns and {} tokens: each needs "
         "some of each",
         ranks, config.heads, config.intermediate, config.vocabulary);
  }
  Share share{
      .rank = rank,
      .ranks = ranks,
      .intermediate = divide_columns(config.intermediate, rank, ranks),
      .vocabulary = {rank * longest, std::min((rank + 1) * longest, config.vocabulary)},
      .longest_vocabulary = longest,
  };
  divide_heads(config, share);
  return share;
}

}  // namespace tenon::models
