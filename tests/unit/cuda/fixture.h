#pragma once

#include <doctest/doctest.h>

#include "tests/unit/cuda/double/control.h"
#include "tests/unit/kernel_compilers/operators.h"

namespace tenon::testing {

// Every case must leave the double as it found it: nothing alive, no context current, no misuse.
struct CudaDouble {
  CudaDouble() { cuda_double::settings() = {.collect_violations = true}; }
  CudaDouble(const CudaDouble&) = delete;
  CudaDouble& operator=(const CudaDouble&) = delete;

  ~CudaDouble() {
    cuda_double::end_injection();
    for (const std::string& violation : cuda_double::take_violations()) {
      FAIL_CHECK(violation);
    }
    CHECK(cuda_double::live_objects() == "");
    CHECK(cuda_double::context_depth() == 0);
  }

  static Device open(const std::string& name = "cuda") { return Device(Runtime::create(), name); }
};

}  // namespace tenon::testing
