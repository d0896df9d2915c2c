#pragma once

#include <doctest/doctest.h>

#include "tests/unit/common/errors.h"
#include "tests/unit/common/operators.h"
#include "tests/unit/vendor_double/control.h"

namespace tenon::testing {

// Every case must leave the double as it found it: nothing alive, and no rule broken.
struct VendorDouble {
  VendorDouble() { vendor_double::collect_violations(true); }
  VendorDouble(const VendorDouble&) = delete;
  VendorDouble& operator=(const VendorDouble&) = delete;

  ~VendorDouble() {
    vendor_double::end_injection();
    for (const std::string& violation : vendor_double::take_violations()) {
      FAIL_CHECK(violation);
    }
    CHECK(vendor_double::live_objects() == "");
  }

  // Runs `work` again and again, with each of its calls failing in turn. Nothing may leak, and no
  // rule be broken. Gives the number of runs that ended in an error.
  template <typename Work>
  static int fail_each_call(const Work& work) {
    constexpr int unknown_error = 999;
    work();
    int errors = 0;
    bool struck = true;
    for (int calls_before = 0; struck; ++calls_before) {
      CAPTURE(calls_before);
      vendor_double::inject(unknown_error, calls_before);
      try {
        work();
      } catch (const Error&) {
        ++errors;
      }
      struck = vendor_double::end_injection();
      REQUIRE(vendor_double::live_objects() == "");
      REQUIRE(broken_rules() == "");
    }
    return errors;
  }

  // The rules that were broken since it was last asked, one on each line.
  static std::string broken_rules() {
    std::string text;
    for (const std::string& violation : vendor_double::take_violations()) {
      text += violation + "\n";
    }
    return text;
  }
};

}  // namespace tenon::testing

// In a case with this fixture: the call breaks the rule that has these words.
#define CHECK_BREAKS(expression, words)                        \
  do {                                                         \
    (void)(expression);                                        \
    CHECK(broken_rules().c_str() == doctest::Contains(words)); \
  } while (false)
