// The faults that this driver can plant. TENON_PLANTED_FAULT names the one that it does plant.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "tests/faulty_driver/invocation.h"

namespace tenon::faulty {

struct Fault {
  std::string_view name;
  // The operator that it lives in, or "" for one in the driver's memory, streams or events.
  std::string_view operator_name{};
  // Stands in for that operator. If null, driver.cpp or queues.cpp plants the fault by its name.
  void (*run)(Invocation& call) = nullptr;
  // What the conformance kit should call the cases that meet it.
  std::string_view outcome = "fail";
};

std::span<const Fault> attention_faults();
std::span<const Fault> layout_faults();
std::span<const Fault> meaning_faults();
std::span<const Fault> numeric_faults();
std::span<const Fault> runtime_faults();

std::vector<Fault> all_faults();

// One with no name if none is planted. Throws if the variable names no fault.
const Fault& planted_fault();

inline bool planted(std::string_view name) {
  return planted_fault().name == name;
}

}  // namespace tenon::faulty
