// Loads Kunlunxin's libraries on first use, and turns their errors into Failures.
#pragma once

#include <string_view>

#include "drivers/common/vendor_calls.h"
#include "drivers/kunlun/api.h"

namespace tenon::kunlun {

using driver::attempt;
using driver::call;
using driver::get;
using driver::unsupported;

// Throws if the library is absent.
const RuntimeApi& xre();
// Only products need it. If it cannot be used, this declines the node on XRE 4 and fails on XRE 5.
const BlasApi& xblas();

void check(Result result, std::string_view function);
void check(BlasResult result, std::string_view function);

}  // namespace tenon::kunlun
