// What a run found, and the forms in which it is written out.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tests/conformance/runner/policy.h"
#include "tests/conformance/runner/result.h"
#include "tests/conformance/runner/runner.h"

namespace tenon::conformance {

class Tally {
 public:
  void add(Outcome outcome) { ++counts_.at(static_cast<size_t>(outcome)); }
  [[nodiscard]] size_t operator[](Outcome outcome) const {
    return counts_.at(static_cast<size_t>(outcome));
  }
  [[nodiscard]] size_t total() const;
  [[nodiscard]] size_t bad() const;
  // As in "120 pass, 3 fail".
  [[nodiscard]] std::string describe() const;

 private:
  std::array<size_t, outcome_names.size()> counts_{};
};

struct ProfileStanding {
  std::string label;
  std::string summary;
  size_t required = 0;  // its cases in a full run
  Tally tally;

  // "met", "not met", or "incomplete" if those that ran passed but some did not run.
  [[nodiscard]] std::string_view verdict() const;
};

std::vector<ProfileStanding> profile_standings(std::span<const Case> cases,
                                               std::span<const Result> results);

// The failed case that stands, in JUnit, for a run that executed nothing.
inline constexpr std::string_view empty_run_name = "run/executes_something";

struct Report {
  DeviceFacts device;
  std::string tenon_version;
  uint64_t seed = 0;
  std::string command;      // of this run
  std::string replay_stem;  // the command that picks the same device and seed
  double seconds = 0;
  size_t selected = 0;
  std::vector<Result> results;
  std::vector<ProfileStanding> profiles;

  [[nodiscard]] Tally tally() const;
  // Why the run failed, or "" if it passed.
  [[nodiscard]] std::string complaint() const;
  [[nodiscard]] std::string replay(const std::string& case_name) const;
};

// As one word of a POSIX shell.
std::string shell_quoted(std::string_view word);

// Printable, and safe in the text and the attributes of XML and HTML.
std::string escaped(std::string_view text);

std::string to_json(const Report& report);
std::string to_junit(const Report& report);
std::string to_html(const Report& report);

}  // namespace tenon::conformance
