#include "hal/collectives/collective.h"

#include <array>

#include "hal/base/arithmetic.h"
#include "hal/base/dtype.h"
#include "hal/base/error.h"

namespace tenon::hal {
namespace {

void check_reduction(const Collective& collective) {
  if (!collective.reduces() && collective.reduction != 0) {
    invalid("it reduces nothing, so reduction must be 0, and is {}", collective.reduction);
  }
  if (collective.reduction >= reduction_names().size()) {
    invalid("the reduction is {}, which is no TN_REDUCE_*", collective.reduction);
  }
  const bool compares =
      collective.reduction == TN_REDUCE_MINIMUM || collective.reduction == TN_REDUCE_MAXIMUM;
  if (collective.reduces() && collective.dtype == TN_BOOL && !compares) {
    invalid("bool has a minimum and a maximum, but no {}", reduction_names()[collective.reduction]);
  }
}

void check_peer(const Collective& collective, Seat seat) {
  const bool has_peer = collective.is_between_two() || collective.kind == TN_COLLECTIVE_BROADCAST;
  if (!has_peer && collective.peer != 0) {
    invalid("it has no peer, so peer must be 0, and is {}", collective.peer);
  }
  if (collective.peer >= seat.rank_count) {
    invalid("there is no rank {}: the communicator has {}", collective.peer, seat.rank_count);
  }
  if (collective.is_between_two() && collective.peer == seat.rank) {
    invalid("rank {} cannot be its own peer", seat.rank);
  }
}

void check_elements(const Collective& collective, Seat seat) {
  if (collective.kind == TN_COLLECTIVE_BARRIER) {
    if (collective.dtype != 0 || collective.count != 0) {
      invalid("it has no elements, so dtype and count must be 0");
    }
    return;
  }
  if (!is_known(collective.dtype)) {
    invalid("{} is unknown", dtype_name(collective.dtype));
  }
  if (collective.count >
      uint64_t{largest_size} / seat.rank_count / element_size(collective.dtype)) {
    invalid("{} elements of {} are more than any memory holds", collective.count,
            dtype_name(collective.dtype));
  }
}

}  // namespace

std::span<const std::string_view> collective_names() {
  static constexpr auto names =
      std::to_array<std::string_view>({"all_reduce", "all_gather", "reduce_scatter", "broadcast",
                                       "all_to_all", "send", "receive", "barrier"});
  return names;
}

std::span<const std::string_view> reduction_names() {
  static constexpr auto names =
      std::to_array<std::string_view>({"sum", "mean", "product", "minimum", "maximum"});
  return names;
}

void Collective::check(Seat seat) const {
  if (kind == 0 || kind > collective_names().size()) {
    invalid("the kind is {}, which is no TN_COLLECTIVE_*", kind);
  }
  try {
    check_elements(*this, seat);
    check_reduction(*this);
    check_peer(*this, seat);
  } catch (const Error& error) {
    throw error.within(name());
  }
}

int64_t Collective::part_size() const {
  return static_cast<int64_t>(count) * element_size(dtype);
}

int64_t Collective::source_parts(Seat seat) const {
  switch (kind) {
    case TN_COLLECTIVE_REDUCE_SCATTER:
    case TN_COLLECTIVE_ALL_TO_ALL:
      return seat.rank_count;
    case TN_COLLECTIVE_BROADCAST:
      return seat.rank == peer ? 1 : 0;
    case TN_COLLECTIVE_RECEIVE:
    case TN_COLLECTIVE_BARRIER:
      return 0;
    default:
      return 1;
  }
}

int64_t Collective::target_parts(Seat seat) const {
  switch (kind) {
    case TN_COLLECTIVE_ALL_GATHER:
    case TN_COLLECTIVE_ALL_TO_ALL:
      return seat.rank_count;
    case TN_COLLECTIVE_SEND:
    case TN_COLLECTIVE_BARRIER:
      return 0;
    default:
      return 1;
  }
}

std::string Collective::text() const {
  std::string words(name());
  if (reduces()) {
    words += fmt::format(" ({})", reduction_names()[reduction]);
  }
  if (kind != TN_COLLECTIVE_BARRIER) {
    words += fmt::format(" of {} {}", count, dtype_name(dtype));
  }
  if (is_between_two() || kind == TN_COLLECTIVE_BROADCAST) {
    words += fmt::format(" {} rank {}", kind == TN_COLLECTIVE_SEND ? "to" : "from", peer);
  }
  return words;
}

}  // namespace tenon::hal
