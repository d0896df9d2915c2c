// TENON_TRACE=file: a timeline in the Trace Event format, which Perfetto opens.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tenon::hal {

// Opens the file if the variable is set and it is not open yet. Throws if it cannot be written.
void start_trace();
bool is_tracing();

int64_t monotonic_ns();

// Records its own lifetime on the calling thread's track. It costs one load when tracing is off.
class TraceSpan {
 public:
  TraceSpan(std::string_view category, std::string_view name, std::string_view device,
            std::string_view label = {});
  TraceSpan(const TraceSpan&) = delete;
  TraceSpan& operator=(const TraceSpan&) = delete;
  ~TraceSpan();

 private:
  std::string fields_;  // empty when tracing is off
  int64_t start_ns_ = 0;
};

}  // namespace tenon::hal
