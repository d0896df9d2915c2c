#include "drivers/sim/ledger.h"

namespace tenon::sim {
namespace {

constexpr std::array<std::string_view, Ledger::count_kinds> count_names{
    "devices", "buffers",  "pinned", "plans",     "kernels", "constants", "streams",
    "events",  "launches", "packs",  "subgraphs", "uploads", "breaches"};

// Counts are relaxed, so that keeping them does not hide a caller's race from ThreadSanitizer.
constexpr auto relaxed = std::memory_order_relaxed;

std::array<std::atomic<int64_t>, Ledger::count_kinds> process_counts{};

}  // namespace

int64_t Ledger::add(Count count, int64_t change) {
  const auto index = static_cast<size_t>(count);
  process_counts[index].fetch_add(change, relaxed);
  return counts_[index].fetch_add(change, relaxed) + change;
}

int64_t Ledger::get(Count count) const {
  return counts_[static_cast<size_t>(count)].load(relaxed);
}

std::optional<int64_t> Ledger::query(std::string_view property) const {
  for (size_t index = 0; index < count_kinds; ++index) {
    if (property == fmt::format("sim.{}", count_names[index])) {
      return counts_[index].load(relaxed);
    }
    if (property == fmt::format("sim.process.{}", count_names[index])) {
      return process_counts[index].load(relaxed);
    }
  }
  return std::nullopt;
}

void Ledger::note_breach(const std::string& what) {
  {
    const std::lock_guard lock(mutex_);
    if (add(Count::breaches, 1) == 1) {
      first_breach_ = what;
    }
  }
  driver::host.load()->log(TN_LOG_ERROR, failure(what).what());
}

void Ledger::check() const {
  if (get(Count::breaches) != 0) {
    const std::lock_guard lock(mutex_);
    throw failure(first_breach_);
  }
}

uint64_t Ledger::new_handle() {
  // No 64-bit host maps addresses with these top bits, even one that ignores the top byte.
  static std::atomic<uint64_t> next{0x51A0'0000'0000'0000};
  return next.fetch_add(alignof(std::max_align_t), relaxed);
}

driver::Failure Ledger::failure(const std::string& what) {
  return {TN_ERROR_DRIVER, "breach of the driver contract: " + what};
}

}  // namespace tenon::sim
