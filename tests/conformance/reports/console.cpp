#include "tests/conformance/reports/console.h"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>

#include "bindings/console/text.h"

namespace tenon::conformance {
namespace {

using console::printable;
using Clock = std::chrono::steady_clock;

// A terminal redraws one line. A log gains one now and then.
constexpr std::chrono::milliseconds terminal_interval(100);
constexpr std::chrono::milliseconds log_interval(10'000);
// A line that wrapped could not be redrawn.
constexpr size_t terminal_columns = 79;

}  // namespace

Console::Console(const Report& report)
    : report_(report), terminal_(isatty(STDERR_FILENO) != 0), last_progress_(Clock::now()) {
  fmt::print("{} cases on {} ({}), seed {}\n", report.selected, printable(report.device.name),
             printable(report.device.description), report.seed);
  std::fflush(stdout);
}

void Console::erase_progress() const {
  if (terminal_) {
    fmt::print(stderr, "\r\x1B[K");
  }
}

void Console::show(const Result& result) {
  tally_.add(result.outcome);
  if (is_bad(result.outcome)) {
    erase_progress();
    fmt::print("{}: {}\n  {}\n  replay: {}\n", name_of(result.outcome), result.name,
               console::printable_lines(result.message), printable(report_.replay(result.name)));
    std::fflush(stdout);
  }
  if (Clock::now() - last_progress_ < (terminal_ ? terminal_interval : log_interval)) {
    return;
  }
  last_progress_ = Clock::now();
  const std::string line = fmt::format("[{}/{}] {}; {}", tally_.total(), report_.selected,
                                       tally_.describe(), name_part(result.name, 1));
  erase_progress();
  fmt::print(stderr, "{}", terminal_ ? line.substr(0, terminal_columns) : line + "\n");
}

void Console::summarise() {
  erase_progress();
  for (const ProfileStanding& profile : report_.profiles) {
    if (profile.tally.total() != 0) {
      fmt::print("profile {}: {} ({} of its {} cases pass)\n", profile.label, profile.verdict(),
                 profile.tally[Outcome::pass], profile.required);
    }
  }
  const std::string complaint = report_.complaint();
  fmt::print("{} in {:.1f} s\n{}\n", tally_.describe(), report_.seconds,
             complaint.empty() ? "PASSED" : "FAILED: " + complaint);
}

}  // namespace tenon::conformance
