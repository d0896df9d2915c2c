// For the figures that only a new process can give: start-up, peak memory and cold caches.
#pragma once

#include <string>
#include <vector>

namespace tenon::benchmark {

// Runs this program again, and throws unless it succeeds. Gives its processor time, in seconds.
double run_fresh_process(std::vector<std::string> arguments);

}  // namespace tenon::benchmark
