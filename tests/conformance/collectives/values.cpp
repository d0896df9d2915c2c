// Each collective alone. Every rank draws every rank's data, so it knows what it must end up with.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "tests/conformance/collectives/rank.h"

namespace tenon::conformance {
namespace {

struct Kind {
  const char* name;
  uint32_t code;
  bool has_wide_source = false;  // with a part for each rank
  bool has_wide_target = false;
  bool reduces = false;
};

// A send stands for the receive too.
constexpr std::array<Kind, 6> kinds{{
    {"all_reduce", TN_COLLECTIVE_ALL_REDUCE, false, false, true},
    {"all_gather", TN_COLLECTIVE_ALL_GATHER, false, true},
    {"reduce_scatter", TN_COLLECTIVE_REDUCE_SCATTER, true, false, true},
    {"broadcast", TN_COLLECTIVE_BROADCAST},
    {"all_to_all", TN_COLLECTIVE_ALL_TO_ALL, true, true},
    {"send_receive", TN_COLLECTIVE_SEND},
}};
constexpr std::array reduction_names{"sum", "mean", "product", "minimum", "maximum"};

// Empty, fewer than the ranks, and odd.
constexpr std::array<int64_t, 4> short_lengths{0, 1, 7, 1031};
// In all the parts of an operand of 64-bit elements: three of the runtime's pieces, the last short.
constexpr int64_t long_length = 1'100'003;
// An odd number, so that operands are aligned to nothing but their elements.
constexpr size_t guard_elements = 3;
constexpr uint8_t guard_byte = 0xA5;

struct Exchange {
  Kind kind;
  tn_dtype dtype;
  int64_t length;  // of a part
  uint32_t reduction;
  bool is_in_place;
  uint32_t root;

  [[nodiscard]] std::string title() const {
    return fmt::format("{}{} of {} {}{}", kind.name,
                       kind.reduces ? fmt::format(" ({})", reduction_names[reduction]) : "", length,
                       dtype_name(dtype), is_in_place ? " in place" : "");
  }
};

Tensor draw_elements(Random& random, tn_dtype dtype, int64_t length) {
  constexpr uint64_t rarity = 50;
  constexpr std::array specials{infinity, -infinity, std::numeric_limits<double>::quiet_NaN()};
  Tensor elements(dtype, {length});
  for (size_t index = 0; index < elements.count(); ++index) {
    if (!is_float(dtype)) {
      elements.set_bits(index, dtype == TN_BOOL ? random.bits() % 2 : random.bits());
    } else if (random.one_in(rarity)) {
      elements.set_real(index, specials[random.bits() % specials.size()]);
    } else {
      // No product of four leaves the normal numbers of f16.
      const double magnitude = random.real(0.25, 4);
      elements.set_real(index, random.one_in(2) ? -magnitude : magnitude);
    }
  }
  return elements;
}

uint64_t reduce_integers(const Tensors& sources, size_t index, uint32_t reduction) {
  const bool is_signed = is_signed_integer(sources.front().dtype());
  const auto is_less = [&](uint64_t left, uint64_t right) {
    return is_signed ? static_cast<int64_t>(left) < static_cast<int64_t>(right) : left < right;
  };
  auto total = static_cast<uint64_t>(sources.front().integer(index));
  for (const Tensor& source : std::span(sources).subspan(1)) {
    const auto value = static_cast<uint64_t>(source.integer(index));
    const std::array results{total + value, total + value, total * value,
                             std::min(total, value, is_less), std::max(total, value, is_less)};
    total = results[reduction];
  }
  if (reduction != TN_REDUCE_MEAN) {
    return total;
  }
  return is_signed ? static_cast<uint64_t>(static_cast<int64_t>(total) / std::ssize(sources))
                   : total / sources.size();
}

struct Estimate {
  double value;
  double error;
};

// An engine may combine the ranks in any order, and round at each step.
Estimate reduce_reals(const Tensors& sources, size_t index, uint32_t reduction) {
  double total = sources.front().real(index);
  double magnitude = std::abs(total);
  for (const Tensor& source : std::span(sources).subspan(1)) {
    const double value = source.real(index);
    const std::array results{total + value, total + value, total * value, std::min(total, value),
                             std::max(total, value)};
    total = std::isnan(value) ? value : results[reduction];
    magnitude += std::abs(value);
  }
  const auto ranks = static_cast<double>(sources.size());
  const double rounding = ranks * float_format(sources.front().dtype()).epsilon();
  const std::array<Estimate, 5> estimates{{{total, rounding * magnitude},
                                           {total / ranks, rounding * magnitude / ranks},
                                           {total, rounding * std::abs(total)},
                                           {total, 0},
                                           {total, 0}}};
  return estimates[reduction];
}

// Runs one exchange on one rank, and checks every byte of its memories afterwards.
class ExchangeTrial {
 public:
  ExchangeTrial(Rank& rank, const Stream& stream, const Exchange& exchange)
      : rank_(rank),
        stream_(stream),
        exchange_(exchange),
        part_size_(exchange.length * dtype_size(exchange.dtype)),
        guard_size_(guard_elements * dtype_size(exchange.dtype)),
        source_parts_(exchange.kind.has_wide_source ? rank.count : 1),
        target_parts_(exchange.kind.has_wide_target ? rank.count : 1) {
    for (uint32_t owner = 0; owner < rank.count; ++owner) {
      sources_.push_back(draw_elements(rank.bench.context().random, exchange.dtype,
                                       exchange.length * source_parts_));
    }
  }

  void run() {
    // In place, both operands are in one memory. Otherwise they lie side by side in it.
    const size_t widest = std::max(source_parts_, target_parts_);
    const auto start_of = [&](uint32_t parts) {
      return guard_size_ + (parts < widest ? rank_.index * part_size_ : 0);
    };
    const size_t span = widest * part_size_ + 2 * guard_size_;
    const size_t source_start = start_of(source_parts_);
    const size_t target_start = start_of(target_parts_) + (exchange_.is_in_place ? 0 : span);
    Bytes before(exchange_.is_in_place ? span : 2 * span, guard_byte);
    std::ranges::copy(sources_[rank_.index].bytes(), &before[source_start]);

    const Memory memory = upload(rank_.bench.device(), stream_, before);
    submit({memory, source_start}, {memory, target_start});
    Bytes after = stream_.read<uint8_t>(memory);

    Tensor result(exchange_.dtype, {exchange_.length * target_parts_});
    std::copy_n(&after[target_start], result.bytes().size(), result.bytes().begin());
    check_result(result);
    std::copy_n(&before[target_start], result.bytes().size(), &after[target_start]);
    if (after != before) {
      rank_.note(exchange_.title() + ": bytes outside the target have changed");
    }
    if (exchange_.kind.code == TN_COLLECTIVE_ALL_REDUCE) {
      check_that_ranks_agree({memory, target_start}, result);
    }
  }

 private:
  [[nodiscard]] uint32_t previous_rank() const {
    return (rank_.index + rank_.count - 1) % rank_.count;
  }

  void submit(const Binding& source, const Binding& target) const {
    const Comm& comm = rank_.comm;
    const uint32_t code = exchange_.kind.code;
    if (code != TN_COLLECTIVE_SEND) {
      comm.submit(stream_, code, source, target, exchange_.length, exchange_.dtype,
                  exchange_.reduction, code == TN_COLLECTIVE_BROADCAST ? exchange_.root : 0);
      return;
    }
    // Around a ring, which the root starts.
    const auto send = [&] {
      comm.send(stream_, source, exchange_.length, exchange_.dtype,
                (rank_.index + 1) % rank_.count);
    };
    if (rank_.index == exchange_.root) {
      send();
    }
    comm.receive(stream_, target, exchange_.length, exchange_.dtype, previous_rank());
    if (rank_.index != exchange_.root) {
      send();
    }
  }

  // The rank that an element of the target is copied from.
  [[nodiscard]] size_t origin_of(size_t index) const {
    if (exchange_.kind.has_wide_target) {
      return index / exchange_.length;
    }
    return exchange_.kind.code == TN_COLLECTIVE_BROADCAST ? exchange_.root : previous_rank();
  }

  void check_result(const Tensor& result) const {
    const size_t own_part = exchange_.kind.has_wide_source ? rank_.index * exchange_.length : 0;
    Tensor wanted(exchange_.dtype, {1});
    for (size_t index = 0; index < result.count(); ++index) {
      const size_t position = own_part + index % exchange_.length;
      bool is_right = false;
      if (exchange_.kind.reduces && is_float(exchange_.dtype)) {
        const auto [value, error] = reduce_reals(sources_, position, exchange_.reduction);
        const double found = result.real(index);
        wanted.set_real(0, value);
        is_right = std::isfinite(value)
                       ? std::abs(found - value) <= error
                       : found == value || (std::isnan(found) && std::isnan(value));
      } else {
        wanted.set_bits(0, exchange_.kind.reduces
                               ? reduce_integers(sources_, position, exchange_.reduction)
                               : sources_[origin_of(index)].bits(position));
        is_right = result.bits(index) == wanted.bits(0);
      }
      if (!is_right) {
        rank_.note(fmt::format("{}: target[{}] is {}, expected {}", exchange_.title(), index,
                               result.show(index), wanted.show(0)));
        return;
      }
    }
  }

  void check_that_ranks_agree(const Binding& target, const Tensor& result) const {
    const Memory first(rank_.bench.device(), part_size_);
    rank_.comm.broadcast(stream_, target, first, exchange_.length, exchange_.dtype, 0);
    if (stream_.read<uint8_t>(first) != result.bytes()) {
      rank_.note(exchange_.title() + ": the result's bits are not those of rank 0");
    }
  }

  Rank& rank_;
  const Stream& stream_;
  const Exchange& exchange_;
  size_t part_size_;
  size_t guard_size_;
  uint32_t source_parts_;
  uint32_t target_parts_;
  Tensors sources_;  // by rank
};

std::vector<uint32_t> reductions_of(const Kind& kind, tn_dtype dtype) {
  if (!kind.reduces) {
    return {0};
  }
  if (dtype == TN_BOOL) {
    return {TN_REDUCE_MINIMUM, TN_REDUCE_MAXIMUM};
  }
  return {TN_REDUCE_SUM, TN_REDUCE_MEAN, TN_REDUCE_PRODUCT, TN_REDUCE_MINIMUM, TN_REDUCE_MAXIMUM};
}

// Out of place and in place, each on the device's usual stream or an asynchronous one.
void try_exchange(Rank& rank, const std::array<Stream, 2>& streams, Exchange exchange) {
  Random& random = rank.bench.context().random;
  for (const bool is_in_place : {false, true}) {
    if (is_in_place && exchange.kind.code == TN_COLLECTIVE_SEND) {
      continue;
    }
    exchange.is_in_place = is_in_place;
    exchange.root = random.bits() % rank.count;
    ExchangeTrial(rank, streams[random.bits() % streams.size()], exchange).run();
  }
}

std::array<Stream, 2> both_streams(Rank& rank) {
  return {Stream(rank.bench.device()), rank.bench.stream()};
}

}  // namespace

std::vector<RankCase> value_cases() {
  std::vector<RankCase> cases;
  for (const Kind& kind : kinds) {
    const uint32_t least_ranks = kind.code == TN_COLLECTIVE_SEND ? 2 : 1;
    for (const tn_dtype dtype : all_dtypes) {
      const auto run = [kind, dtype](Rank& rank) {
        const std::array<Stream, 2> streams = both_streams(rank);
        for (const uint32_t reduction : reductions_of(kind, dtype)) {
          for (const int64_t length : short_lengths) {
            try_exchange(rank, streams, {kind, dtype, length, reduction});
          }
        }
      };
      cases.push_back({fmt::format("{}/{}", kind.name, dtype_name(dtype)), run, least_ranks});
    }
    const auto run_long = [kind](Rank& rank) {
      const uint32_t parts = kind.has_wide_source || kind.has_wide_target ? rank.count : 1;
      try_exchange(rank, both_streams(rank), {kind, TN_I64, long_length / parts | 1});
    };
    cases.push_back({fmt::format("{}/long", kind.name), run_long, least_ranks});
  }
  return cases;
}

}  // namespace tenon::conformance
