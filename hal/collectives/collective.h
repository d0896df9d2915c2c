// One collective, apart from where its operands are.
#pragma once

#include <tenon/driver_collectives.h>

#include <span>
#include <string>
#include <string_view>

namespace tenon::hal {

// By TN_COLLECTIVE_* less one, and by TN_REDUCE_*.
std::span<const std::string_view> collective_names();
std::span<const std::string_view> reduction_names();

// Where a rank stands in its communicator.
struct Seat {
  uint32_t rank;
  uint32_t rank_count;
};

struct Collective : tn_driver_collective {
  static Collective of(uint32_t kind, tn_dtype dtype, uint64_t count, uint32_t peer = 0,
                       uint32_t reduction = 0) {
    return {{sizeof(tn_driver_collective), kind, reduction, dtype, peer, count}};
  }

  // Throws unless that rank may submit it. The other functions need that to hold.
  void check(Seat seat) const;

  bool reduces() const {
    return kind == TN_COLLECTIVE_ALL_REDUCE || kind == TN_COLLECTIVE_REDUCE_SCATTER;
  }
  bool is_between_two() const {
    return kind == TN_COLLECTIVE_SEND || kind == TN_COLLECTIVE_RECEIVE;
  }
  bool does_nothing() const { return count == 0 && kind != TN_COLLECTIVE_BARRIER; }

  int64_t part_size() const;
  // 0 for an operand that the rank does not use.
  int64_t source_parts(Seat seat) const;
  int64_t target_parts(Seat seat) const;

  std::string_view name() const { return collective_names()[kind - 1]; }
  // As in "all_reduce (sum) of 5 f32", or "send of 5 f32 to rank 1".
  std::string text() const;
};

}  // namespace tenon::hal
