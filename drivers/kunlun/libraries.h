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
// Declines the node if it is, since only products need it.
const BlasApi& xblas();

void check(Result result, std::string_view function);
void check(BlasResult result, std::string_view function);

}  // namespace tenon::kunlun
