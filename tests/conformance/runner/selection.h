// Chooses cases by name and size.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "tests/conformance/case.h"

namespace tenon::conformance {

// Whether a whole name fits a shell pattern, in which * also matches slashes.
bool matches(const std::string& pattern, const std::string& name);

struct Selection {
  std::vector<std::string> levels;  // empty for all
  // Each is one case's whole name, or else a pattern for any part of a name. Empty for all.
  std::vector<std::string> filters;
  bool quick = false;
  bool large = false;
};

std::vector<const Case*> select_cases(std::span<const Case> cases, const Selection& selection);

}  // namespace tenon::conformance
