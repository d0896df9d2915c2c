// Progress on standard error, and failures and the summary on standard output.
#pragma once

#include <chrono>
#include <cstddef>

#include "tests/conformance/reports/report.h"

namespace tenon::conformance {

class Console {
 public:
  // Announces the run.
  explicit Console(const Report& report);

  void show(const Result& result);
  void summarise();

 private:
  void erase_progress() const;

  const Report& report_;
  Tally tally_;
  bool terminal_;
  std::chrono::steady_clock::time_point last_progress_;
};

}  // namespace tenon::conformance
