// Waivers, which excuse known failures, and profiles, which say what may not be unsupported.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "tests/conformance/case.h"
#include "tests/conformance/runner/result.h"

namespace tenon::conformance {

struct Waiver {
  std::string pattern;
  std::string reason;
  std::string place;  // "file:line"
};

// Both throw, naming the place, for a malformed file or a pattern that matches none of `cases`.
std::vector<Waiver> parse_waivers(std::string_view text, const std::string& path,
                                  std::span<const Case> cases);
std::vector<Waiver> read_waivers(const std::string& path, std::span<const Case> cases);

struct Profile {
  std::string name;
  int version = 1;
  std::string summary;
  std::vector<std::string> patterns;

  // As in "language@1".
  [[nodiscard]] std::string label() const;
  [[nodiscard]] bool covers(const std::string& case_name) const;
};

std::vector<Profile> built_in_profiles();

// "name@version", or "name" for its latest version. Throws if there is none.
Profile find_profile(const std::string& wanted);

// Fails what a profile needs and the device declined, then applies the first waiver that matches.
// No profile needs a large case.
Result judge(Result result, std::span<const Profile> required, std::span<const Waiver> waivers);

}  // namespace tenon::conformance
