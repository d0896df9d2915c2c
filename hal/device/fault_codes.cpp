#include "hal/device/fault_codes.h"

#include <mutex>
#include <unordered_map>
#include <vector>

namespace tenon::hal {
namespace {

// Code n stands for name n - 1. There is one entry for each distinct name, for good.
struct FaultNames {
  std::mutex mutex;
  std::vector<std::string> names;
  std::unordered_map<std::string, uint32_t> codes;
};

FaultNames& fault_names() {
  static auto* const names = new FaultNames();
  return *names;
}

}  // namespace

uint32_t fault_code(const std::string& node_name) {
  FaultNames& known = fault_names();
  const std::lock_guard lock(known.mutex);
  if (const auto found = known.codes.find(node_name); found != known.codes.end()) {
    return found->second;
  }
  known.names.push_back(node_name);
  return known.codes[node_name] = static_cast<uint32_t>(known.names.size());
}

Error describe_fault(uint32_t code) noexcept {
  const Error fault = make_error(TN_ERROR_OUT_OF_RANGE, "an index is out of range");
  FaultNames& known = fault_names();
  const std::lock_guard lock(known.mutex);
  return fault.within(code <= known.names.size() ? known.names[code - 1].c_str() : "a kernel");
}

}  // namespace tenon::hal
