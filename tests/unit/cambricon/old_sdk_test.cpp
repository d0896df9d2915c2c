// The environment names a double that lacks cnnlErf_v2 and cnnlRmsNormForward_v2, and a header that
// lacks CNNL_ACTIVATION_SILU and gives CNNL_ACTIVATION_GELU by a product.
#include <doctest/doctest.h>

#include "tests/unit/common/errors.h"
#include "tests/unit/common/operators.h"

namespace tenon::testing {
namespace {

TEST_CASE("an older CNNL loses only the operators that need what it lacks, and says what") {
  const Device device(Runtime::create(), "cambricon");
  const tn_tensor_type pair = dense(TN_F32, {2});
  CHECK(one_plus_two(device) == 3);
  CHECK_FAILS(Operator(device, {"erf", {pair}}), TN_ERROR_UNSUPPORTED, "not export cnnlErf_v2");

  const auto reason_for_expanding = [&](const OperatorDescription& node) {
    const Operator expanded(device, node);
    CHECK(expanded.query("node.placement", 0).text() == "expanded");
    return expanded.query("node.reason", 0).text();
  };
  const OperatorDescription norm{"rms_norm", {pair}, {{"epsilon", 0.0}}};
  CHECK(reason_for_expanding(norm).c_str() == doctest::Contains("cnnlRmsNormForward_v2"));
  CHECK(evaluate<float>(device, norm, {{4, -4}}) == std::vector<float>{1, -1});
  CHECK(reason_for_expanding({"silu", {pair}}).c_str() ==
        doctest::Contains("does not define CNNL_ACTIVATION_SILU"));
}

TEST_CASE("a constant that CNNL has and the driver cannot read is an error, not a lack") {
  const Device device(Runtime::create(), "cambricon");
  CHECK_FAILS(Operator(device, {"gelu", {dense(TN_F32, {2})}}), TN_ERROR_DRIVER,
              "cannot work out the value of CNNL_ACTIVATION_GELU");
}

}  // namespace
}  // namespace tenon::testing
