// Loads Cambricon's libraries on first use, and turns their errors into Failures.
#pragma once

#include <string_view>
#include <type_traits>

#include "drivers/cambricon/operator_api.h"
#include "drivers/cambricon/runtime_api.h"
#include "drivers/common/vendor_calls.h"

namespace tenon::cambricon {

using driver::attempt;
using driver::call;
using driver::get;
using driver::unsupported;

// Each throws if its library is absent.
const RuntimeApi& cnrt();
const OperatorApi& cnnl();

// Throws if cnnl.h is absent, or is not that of the library.
void load_enumerators();

// The value of one of CNNL's enumerators, which serves for any of its enum types.
struct Enumerator {
  template <typename Enum>
    requires std::is_enum_v<Enum>
  operator Enum() const {
    return static_cast<Enum>(value);
  }

  int value;
};

bool is_named(std::string_view name);
// Declines the node if this version of CNNL has no such enumerator.
Enumerator named(std::string_view name);

void check(Result result, std::string_view function);
void check(Status status, std::string_view function);

}  // namespace tenon::cambricon
