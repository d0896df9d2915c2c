#pragma once

#include <doctest/doctest.h>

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
