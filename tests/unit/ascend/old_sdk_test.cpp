// The environment names a double that lacks aclnnErf, aclnnRmsNorm and aclrtPointerGetAttributes.
#include <doctest/doctest.h>

#include "tests/unit/common/errors.h"
#include "tests/unit/common/operators.h"

namespace tenon::testing {
namespace {

TEST_CASE("an SDK that lacks a function loses only what needs it, and says which") {
  const Device device(Runtime::create(), "ascend");
  const tn_tensor_type row = dense(TN_F32, {2});
  CHECK(one_plus_two(device) == 3);
  CHECK_FAILS(Operator(device, {"erf", {row}}), TN_ERROR_UNSUPPORTED,
              "does not export aclnnErfGetWorkspaceSize");

  const OperatorDescription norm{"rms_norm", {row, row}, {{"epsilon", 0.0}}};
  const Operator expanded(device, norm);
  CHECK(expanded.query("node.placement", 0).text() == "expanded");
  CHECK(expanded.query("node.reason", 0).text().c_str() == doctest::Contains("aclnnRmsNorm"));
  CHECK(evaluate<float>(device, norm, {{2, -2}, {3, 4}}) == std::vector<float>{3, -4});

  const tn_import foreign{.size = sizeof foreign, .byte_count = 8, .native_handle = 64};
  CHECK_FAILS(Memory(device, foreign), TN_ERROR_UNSUPPORTED, "aclrtPointerGetAttributes");
}

}  // namespace
}  // namespace tenon::testing
