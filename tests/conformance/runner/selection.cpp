#include "tests/conformance/runner/selection.h"

#include <fnmatch.h>

#include <algorithm>

namespace tenon::conformance {

std::string_view name_part(std::string_view name, size_t index) {
  for (; index > 0; --index) {
    const size_t slash = name.find('/');
    name.remove_prefix(slash == std::string_view::npos ? name.size() : slash + 1);
  }
  return name.substr(0, name.find('/'));
}

bool matches(const std::string& pattern, const std::string& name) {
  // Most patterns fail on their literal start, which is far cheaper to compare.
  const std::string_view start =
      std::string_view(pattern).substr(0, pattern.find_first_of("*?[\\"));
  return name.starts_with(start) && fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

std::vector<const Case*> select_cases(std::span<const Case> cases, const Selection& selection) {
  std::vector<std::string> patterns;
  for (const std::string& filter : selection.filters) {
    const bool whole = std::ranges::find(cases, filter, &Case::name) != cases.end();
    patterns.push_back(whole ? filter : "*" + filter + "*");
  }
  std::vector<const Case*> chosen;
  for (const Case& test : cases) {
    const bool sized = test.large ? selection.large : test.quick || !selection.quick;
    const bool in_level = selection.levels.empty() ||
                          std::ranges::count(selection.levels, name_part(test.name, 0)) != 0;
    const auto fits = [&](const std::string& pattern) { return matches(pattern, test.name); };
    if (sized && in_level && (patterns.empty() || std::ranges::any_of(patterns, fits))) {
      chosen.push_back(&test);
    }
  }
  return chosen;
}

}  // namespace tenon::conformance
