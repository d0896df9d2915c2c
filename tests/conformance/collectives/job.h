// The processes that run the collectives level: copies of this program, under a launcher.
//
// The name of a case goes to rank 0's input, and each rank answers with a line of its output.
#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "tests/conformance/case.h"
#include "tests/conformance/runner/child.h"

namespace tenon::conformance {

// Makes the program a rank.
inline constexpr const char* rank_flag = "--serve-as-rank";

// A rank's line is this, one of the letters below, and a message.
inline constexpr std::string_view verdict_mark = "tenon-verdict:";
enum class Verdict : char { pass = 'p', unsupported = 'u', wrong = 'w', broken = 'b' };

class Job {
 public:
  // Throws Unsupported if the launcher cannot be started.
  Job(const Launching& launching, uint32_t rank_count);
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  ~Job();

  [[nodiscard]] uint32_t rank_count() const { return rank_count_; }

  // Ends as a case does.
  void run(const std::string& case_name);
  // Lets the ranks exit, and throws Failure unless all do so cleanly.
  void finish();

 private:
  // Waits for the launcher, and gives its wait status.
  int reap();

  uint32_t rank_count_;
  pid_t id_ = 0;
  Channel channel_;
  std::string refusal_;  // why these ranks can run no case, if so
};

}  // namespace tenon::conformance
