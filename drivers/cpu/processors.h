// How many processors this process may keep busy, and how they read memory best.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

namespace tenon::cpu {

// The tightest CPU quota of the process's cgroup and those above it, in processors, under cgroup v1
// or v2; nothing if none is set or can be read. `root` is put before every path, for tests.
std::optional<double> cgroup_quota(const std::string& root = "");

// The processors in the affinity mask, or the whole ones in the quota if they are fewer: a thread
// more would have the kernel stop them all in each period. At least 1.
int64_t usable_processors(const std::string& root = "");

// Whether a core gets more bandwidth from several streams of reads than from one. Decoding gains a
// fifth by them on Intel's Ice Lake, and loses as much on AMD's Zen 5.
bool prefers_spread_reads();

}  // namespace tenon::cpu
