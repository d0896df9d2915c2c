// A strict stand-in for libascendcl, libnnopbase and libopapi, in one library. It follows the
// sources that docs/ascend.md lists, for a chip of the Atlas A2 series.
//
// What the real libraries check, it refuses with their code and a text. What they leave undefined
// is a broken rule. Where they leave a result open, it picks one that Tenon's operators do not
// allow.
#pragma once

#include "tests/unit/vendor_double/control.h"

namespace tenon::ascend_double {

struct Settings {
  int device_count = 2;
  uint64_t memory_size = uint64_t{8} << 30;
  const char* chip = "Ascend910B3";
  // An operator asks for more workspace once it is given addresses.
  bool workspace_grows = false;
  // It is cleared when that happens.
  bool crashes_next_kernel = false;
};

// Change them only while no other thread uses the library. The name is plain, since the build hides
// every C++ one.
TN_EXPORT Settings& settings() asm("ascend_double_settings");

}  // namespace tenon::ascend_double
