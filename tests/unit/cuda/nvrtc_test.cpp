// Every portable kernel, through the driver and NVIDIA's own compiler. Only libcuda is the double.
#include <doctest/doctest.h>

#include "kernels/portable/planning/text.h"
#include "tests/unit/cuda/double/control.h"
#include "tests/unit/kernel_compilers/bare_compiler.h"

namespace tenon::testing {
namespace {

TEST_CASE("every portable kernel compiles to machine code for sm_80 and sm_90") {
  for (const int architecture : {80, 90}) {
    CAPTURE(architecture);
    cuda_double::settings().architecture = architecture;
    BareCompiler device;
    REQUIRE(device.property("cuda.architecture") == architecture);
    for (const std::string_view variant : portable::variant_names()) {
      CHECK_NOTHROW(device.build_text(std::string(variant), portable::variant_text(variant)));
    }
  }
  CHECK(cuda_double::call_count("cuModuleGetFunction") == 2 * portable::variant_names().size());
  CHECK(cuda_double::call_count("nvrtcVersion") == 0);
}

TEST_CASE("NVRTC's log reaches the error") {
  BareCompiler device;
  for (const char* part : {"NVRTC_ERROR_COMPILATION", "sample(7)", "misspelt_name"}) {
    CHECK_THROWS_WITH(device.build("out[0] = misspelt_name;"), doctest::Contains(part));
  }
}

}  // namespace
}  // namespace tenon::testing
