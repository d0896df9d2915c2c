#include "tests/conformance/reports/report.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <set>

#include "bindings/console/text.h"

namespace tenon::conformance {
namespace {

// Views and empty tensors pass on any device, since the runtime settles them with no kernel. So
// may an expansion, as a pad by nothing does, though the device declines the operator's plain case.
bool declined_all_that_needs_a_kernel(std::span<const Result> results) {
  std::set<std::string_view> declined;
  for (const Result& result : results) {
    if (result.outcome == Outcome::unsupported && name_part(result.name, 0) == "operators") {
      declined.insert(result.name);
    }
  }
  const auto ran_a_kernel = [&](const Result& result) {
    if (result.outcome != Outcome::pass || name_part(result.name, 0) == "runtime") {
      return false;
    }
    if (result.placement == "expanded") {
      return !declined.contains(fmt::format("operators/{}/{}/plain", name_part(result.name, 1),
                                            name_part(result.name, 2)));
    }
    return result.placement != "runtime";
  };
  return !declined.empty() && std::ranges::none_of(results, ran_a_kernel);
}

}  // namespace

size_t Tally::total() const {
  return std::accumulate(counts_.begin(), counts_.end(), size_t{0});
}

size_t Tally::bad() const {
  size_t count = 0;
  for (size_t index = 0; index < counts_.size(); ++index) {
    count += is_bad(static_cast<Outcome>(index)) ? counts_[index] : 0;
  }
  return count;
}

std::string Tally::describe() const {
  std::vector<std::string> parts;
  for (size_t index = 0; index < counts_.size(); ++index) {
    if (counts_[index] != 0) {
      parts.push_back(fmt::format("{} {}", counts_[index], outcome_names[index]));
      std::ranges::replace(parts.back(), '_', ' ');
    }
  }
  return parts.empty() ? "no cases" : fmt::to_string(fmt::join(parts, ", "));
}

std::string_view ProfileStanding::verdict() const {
  if (tally[Outcome::pass] + tally[Outcome::unexpected_pass] != tally.total()) {
    return "not met";
  }
  return tally.total() < required ? "incomplete" : "met";
}

std::vector<ProfileStanding> profile_standings(std::span<const Case> cases,
                                               std::span<const Result> results) {
  std::vector<ProfileStanding> standings;
  for (const Profile& profile : built_in_profiles()) {
    ProfileStanding standing{.label = profile.label(), .summary = profile.summary};
    std::vector<std::string_view> optional;  // large cases never count
    for (const Case& test : cases) {
      if (test.large) {
        optional.push_back(test.name);
      } else if (profile.covers(test.name)) {
        ++standing.required;
      }
    }
    for (const Result& result : results) {
      if (profile.covers(result.name) && std::ranges::count(optional, result.name) == 0) {
        standing.tally.add(result.outcome);
      }
    }
    standings.push_back(std::move(standing));
  }
  return standings;
}

Tally Report::tally() const {
  Tally counts;
  for (const Result& result : results) {
    counts.add(result.outcome);
  }
  return counts;
}

std::string Report::complaint() const {
  const Tally counts = tally();
  if (counts.bad() != 0) {
    const std::string stop =
        counts.total() < selected
            ? fmt::format(", and it stopped with {} left", selected - counts.total())
            : "";
    return fmt::format("{} of {} cases went wrong{}", counts.bad(), counts.total(), stop);
  }
  if (selected == 0) {
    return "nothing was executed: no case fits the selection";
  }
  if (counts[Outcome::pass] == 0 && counts[Outcome::expected_failure] == 0) {
    return "nothing was executed: the device supports none of the selected cases";
  }
  if (declined_all_that_needs_a_kernel(results)) {
    return "nothing was executed: the device declined operators, and passed none that needs a "
           "kernel";
  }
  return "";
}

std::string Report::replay(const std::string& case_name) const {
  // These results are of no one case, so only the same run gives them again.
  if (case_name == process_exit_name || case_name == empty_run_name) {
    return command;
  }
  return fmt::format("{} --filter {}", replay_stem, shell_quoted(case_name));
}

std::string shell_quoted(std::string_view word) {
  const auto is_safe = [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           std::string_view("_-+=/.,:@").find(letter) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_safe)) {
    return std::string(word);
  }
  std::string quoted = "'";
  for (const char letter : word) {
    quoted += letter == '\'' ? std::string("'\\''") : std::string(1, letter);
  }
  return quoted + "'";
}

std::string escaped(std::string_view text) {
  std::string result;
  for (const char letter : console::printable_lines(text)) {
    if (std::string_view("&<>\"'\n").find(letter) == std::string_view::npos) {
      result += letter;
    } else {
      result += fmt::format("&#{};", static_cast<int>(letter));
    }
  }
  return result;
}

}  // namespace tenon::conformance
