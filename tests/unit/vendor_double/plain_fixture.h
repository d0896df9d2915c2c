#pragma once

#include <cstdlib>

#include "tests/unit/vendor_double/fixture.h"
#include "tests/unit/vendor_double/plain_runtime.h"

namespace tenon::testing {

using vendor_double::plain::settings;

// For the driver that TENON_DEVICE names.
struct PlainDouble : VendorDouble {
  PlainDouble() { settings() = {}; }

  static std::string driver_name() {
    const char* name = std::getenv("TENON_DEVICE");
    REQUIRE(name != nullptr);
    return name;
  }

  static Device open(int ordinal = 0) {
    return Device(Runtime::create(), driver_name() + ":" + std::to_string(ordinal));
  }

  // Of two numbers, as matrices.
  static OperatorDescription product(tn_dtype dtype = TN_F32) {
    return {"matmul", {dense(dtype, {1, 1}), dense(dtype, {1, 1})}};
  }

  static float two_times_three(const Device& device) {
    return evaluate<float>(device, product(), {{2}, {3}})[0];
  }

  // The next number after 1 that TF32 has is 1 + 2^-10.
  static constexpr float past_tf32 = 1 + 0x1p-12F;
};

}  // namespace tenon::testing
