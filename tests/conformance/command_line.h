// The options of `tenon conformance`.
#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "tests/conformance/runner/runner.h"
#include "tests/conformance/runner/selection.h"

namespace tenon::conformance {

inline constexpr int exit_failed = 1;
inline constexpr int exit_unusable = 2;  // the run could not start, or could not be reported

struct CommandLine {
  RunSettings settings;
  Selection selection;
  std::vector<std::string> device_options;  // as they were typed
  std::vector<std::string> peers;
  std::vector<std::string> profiles;
  std::string waivers;
  std::string json;
  std::string junit;
  std::string html;
  size_t max_failures = 0;
  bool list = false;
  bool is_rank = false;
  std::optional<int> exit_status;  // set once help or a usage error has been printed
};

CommandLine parse_command_line(int count, const char* const* words);

}  // namespace tenon::conformance
