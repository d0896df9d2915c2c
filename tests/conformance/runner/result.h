// How a case ended.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

namespace tenon::conformance {

enum class Outcome : uint8_t {
  pass,
  fail,
  unsupported,
  crash,
  timeout,
  expected_failure,
  unexpected_pass,
};

inline constexpr std::array<std::string_view, 7> outcome_names = {
    "pass", "fail", "unsupported", "crash", "timeout", "expected_failure", "unexpected_pass"};

constexpr std::string_view name_of(Outcome outcome) {
  return outcome_names.at(static_cast<size_t>(outcome));
}

// Whether an outcome makes the run fail.
constexpr bool is_bad(Outcome outcome) {
  return outcome != Outcome::pass && outcome != Outcome::unsupported &&
         outcome != Outcome::expected_failure;
}

struct Result {
  std::string name;
  Outcome outcome = Outcome::pass;
  std::string message;
  std::string placement;
  std::string waiver;  // the reason, if one covers the case
  double seconds = 0;
  bool large = false;  // as its case is
};

}  // namespace tenon::conformance
