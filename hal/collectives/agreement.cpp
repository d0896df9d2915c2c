#include "hal/collectives/agreement.h"

#include <fmt/format.h>

#include "hal/base/error.h"

namespace tenon::hal {
namespace {

// What each of the other ranks must be running.
Collective counterpart(Collective collective, uint32_t own_rank) {
  if (collective.is_between_two()) {
    const bool sends = collective.kind == TN_COLLECTIVE_SEND;
    collective.kind = sends ? TN_COLLECTIVE_RECEIVE : TN_COLLECTIVE_SEND;
    collective.peer = own_rank;
  }
  return collective;
}

// Empty if there is none.
std::string_view first_difference(const Collective& left, const Collective& right) {
  if (left.kind != right.kind || left.reduction != right.reduction) {
    return "operation";
  }
  if (left.dtype != right.dtype) {
    return "dtype";
  }
  if (left.count != right.count) {
    return "count";
  }
  return left.peer != right.peer ? "root" : "";
}

}  // namespace

// Ranks talk in pairs, since a collective of the transport's could not meet a rank that sends.
void require_agreement(const TransportGroup& group, const Collective& collective) {
  const Seat seat = group.seat();
  const Collective expected = counterpart(collective, seat.rank);
  std::vector<std::string> complaints;
  for (uint32_t peer = 0; peer < seat.rank_count; ++peer) {
    if (peer == seat.rank || (collective.is_between_two() && peer != collective.peer)) {
      continue;
    }
    const Collective found = group.swap(peer, collective);
    found.check({peer, seat.rank_count});
    if (const std::string_view difference = first_difference(expected, found);
        !difference.empty()) {
      complaints.push_back(
          fmt::format("rank {} disagrees on the {}: it runs {}", peer, difference, found.text()));
    }
  }
  if (!complaints.empty()) {
    fail(TN_ERROR_COMM_LOST, "{}", fmt::join(complaints, "; "));
  }
}

}  // namespace tenon::hal
