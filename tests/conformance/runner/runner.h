// Runs cases in child processes, so that no crash or hang ends the run. This process never loads a
// driver, and must have no other thread.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "tests/conformance/case.h"
#include "tests/conformance/runner/result.h"

namespace tenon::conformance {

struct RunSettings {
  Target target;
  uint64_t seed = 1;
  double timeout = 60;  // seconds for one case
  unsigned jobs = 1;
};

struct DeviceFacts {
  std::string name;
  std::string driver;
  std::string description;
};

// Opens the device and the oracle in a child. Throws if that fails, crashes or hangs.
DeviceFacts probe_device(const RunSettings& settings);

// The name of the result for a process that ran its cases and then crashed or hung as it ended.
inline constexpr std::string_view process_exit_name = "runtime/teardown/exit_after_many_cases";

// Reports each case once, in any order, until `report` returns false.
void run_cases(std::span<const Case* const> cases, const RunSettings& settings,
               const std::function<bool(Result)>& report);

}  // namespace tenon::conformance
