// Loads Huawei's libraries on first use, and turns their errors into Failures.
#pragma once

#include <string_view>

#include "drivers/ascend/api.h"
#include "drivers/common/vendor_calls.h"

namespace tenon::ascend {

using driver::attempt;
using driver::call;
using driver::get;
using driver::unsupported;

// Each throws if its library is absent.
const RuntimeApi& runtime_api();
const DescriptorApi& descriptor_api();
void require_operator_library();

// The one that exports this function of aclnn. Throws TN_ERROR_UNSUPPORTED if none does.
const SharedLibrary& operator_library(const char* function);

// The Failure has CANN's own text, and `otherwise` as its status unless the code says more.
void check(Result result, std::string_view function, tn_status otherwise = TN_ERROR_DRIVER);

// For a call that may fail: its text must not become part of a later error.
bool succeeds(Result result);

}  // namespace tenon::ascend
