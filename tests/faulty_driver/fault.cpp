#include "tests/faulty_driver/fault.h"

#include <cstdlib>

namespace tenon::faulty {
namespace {

Fault find_fault(const char* name) {
  if (name == nullptr || *name == '\0') {
    return {};
  }
  for (const Fault& fault : all_faults()) {
    if (fault.name == name) {
      return fault;
    }
  }
  driver::fail(TN_ERROR_NOT_FOUND, "there is no fault called {}", name);
}

}  // namespace

std::vector<Fault> all_faults() {
  std::vector<Fault> faults;
  for (const auto family :
       {layout_faults, numeric_faults, meaning_faults, attention_faults, runtime_faults}) {
    faults.insert(faults.end(), family().begin(), family().end());
  }
  return faults;
}

const Fault& planted_fault() {
  static const Fault fault = find_fault(std::getenv("TENON_PLANTED_FAULT"));
  return fault;
}

}  // namespace tenon::faulty
