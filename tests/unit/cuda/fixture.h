#pragma once

#include <doctest/doctest.h>

#include "tests/unit/common/errors.h"
#include "tests/unit/common/operators.h"
#include "tests/unit/cuda/double/control.h"
#include "tests/unit/vendor_double/fixture.h"

namespace tenon::testing {

// No case may leave a context current.
struct CudaDouble : VendorDouble {
  CudaDouble() { cuda_double::settings() = {}; }
  ~CudaDouble() { CHECK(cuda_double::context_depth() == 0); }

  static Device open(const std::string& name = "cuda") { return Device(Runtime::create(), name); }
};

}  // namespace tenon::testing
