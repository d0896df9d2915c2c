// What a test may ask of any double of a vendor's libraries.
//
// A double does the worst that the real libraries may: queued work runs only when something waits
// for it, and new memory is poisoned. A call that breaks one of the vendor's rules aborts the
// process with that rule, whether or not the real library would have noticed.
#pragma once

#include <tenon/types.h>

#include <cstdint>
#include <string>
#include <vector>

namespace tenon::vendor_double {

// These have plain names, since the build hides every C++ one.

// Keeps broken rules for `take_violations`, and fails the call, instead of aborting.
TN_EXPORT void collect_violations(bool collect) asm("vendor_double_collect_violations");
TN_EXPORT std::vector<std::string> take_violations() asm("vendor_double_take_violations");

// Makes one call fail with `code`: the one that follows `calls_before` others. With a function's
// name, only calls of that function count. Calls that clean up never fail.
TN_EXPORT void inject(int code, int calls_before = 0,
                      const std::string& function = "") asm("vendor_double_inject");
// Withdraws the injection, and says whether it had struck.
TN_EXPORT bool end_injection() asm("vendor_double_end_injection");

// What exists now, such as "1 event, 2 stream"; "" if nothing does.
TN_EXPORT std::string live_objects() asm("vendor_double_live_objects");

// The calls of a function so far.
TN_EXPORT int64_t call_count(const std::string& function) asm("vendor_double_call_count");

}  // namespace tenon::vendor_double
