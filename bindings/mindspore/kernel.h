// Tenon's entries in MindSpore's factory of CPU kernels.
#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <string>

namespace tenon::mindspore_plugin {

// What became of one of MindSpore's operators.
struct Usage {
  std::string name;
  bool has_rule = false;
  std::atomic<bool> was_asked_for = false;  // only this is known of one that has no rule
  std::atomic<int64_t> device_launches = 0;
  std::atomic<int64_t> host_launches = 0;
};

// Puts a kernel in front of MindSpore's own for each rule. Later calls do nothing more.
const std::deque<Usage>& take_over_kernels();

// Whether leaving floating-point work to MindSpore's kernel is an error, instead of a warning.
inline std::atomic<bool> is_strict = false;

}  // namespace tenon::mindspore_plugin
