// Every portable kernel, through the driver and NVIDIA's own compiler. Only libcuda is the double.
#include <doctest/doctest.h>

#include "kernels/portable/planning/fused_schedule.h"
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
  CHECK(vendor_double::call_count("cuModuleGetFunction") == 2 * portable::variant_names().size());
  CHECK(vendor_double::call_count("nvrtcVersion") == 0);
}

TEST_CASE("the source that is generated for a fused group compiles") {
  using portable::no_value;
  portable::TileProgramWriter writer;
  const auto apply = [&](std::string_view name, int a, int b = no_value) {
    return writer.apply({*portable::find_tile_operator(name), TN_F16, TN_F16}, {a, b, no_value});
  };
  const int x = writer.load(2, TN_F16, false);
  const int y = apply("gelu", apply("layer_norm", apply("mul", x, writer.literal(2, false))));
  const int totals = apply("reduce_sum", y);
  writer.store(0, TN_F16, y);
  writer.store(1, TN_F16, totals);
  const std::string source = generate_source(portable::FusedSchedule(writer.finish(), true));
  CHECK_NOTHROW(
      BareCompiler().build_text("fused", portable::complete_text("fused", "f32", source)));
}

TEST_CASE("NVRTC's log reaches the error") {
  BareCompiler device;
  for (const char* part : {"NVRTC_ERROR_COMPILATION", "sample(7)", "misspelt_name"}) {
    CHECK_THROWS_WITH(device.build("out[0] = misspelt_name;"), doctest::Contains(part));
  }
}

}  // namespace
}  // namespace tenon::testing
