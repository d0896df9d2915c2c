// What the Ascend driver declines, and why. The conformance kit checks what it accepts.
#include "tests/unit/ascend/fixture.h"

namespace tenon::testing {
namespace {

OperatorDescription product(tn_dtype dtype) {
  return {"matmul", {dense(dtype, {1, 1}), dense(dtype, {1, 1})}};
}

TEST_CASE_FIXTURE(AscendDouble, "a dtype, a rank or a size that the chip lacks is unsupported") {
  const Device device = open();
  CHECK_FAILS(Operator(device, product(TN_F64)), TN_ERROR_UNSUPPORTED, "has no f64");
  CHECK_FAILS(Operator(device, product(TN_I64)), TN_ERROR_UNSUPPORTED,
              "aclnnMatmulGetWorkspaceSize failed with error 161002 (EZ1001: The tensor is i64");
  const tn_tensor_type deep = dense(TN_F32, {2, 2, 2, 2, 2, 2, 2});
  CHECK_FAILS(Operator(device, {"matmul", {deep, deep}}), TN_ERROR_UNSUPPORTED, "rank");
  CHECK_FAILS(
      Operator(device, {"convolution", {dense(TN_F32, {1, 1, 1000001}), dense(TN_F32, {1, 1, 1})}}),
      TN_ERROR_UNSUPPORTED, "A dimension is too long");
  const OperatorDescription additions{
      "scatter",
      {dense(TN_F32, {2}), dense(TN_I32, {257}), dense(TN_F32, {257})},
      {{"reduction", "add"}}};
  CHECK_FAILS(Operator(device, additions), TN_ERROR_UNSUPPORTED, "no stated order");
}

TEST_CASE_FIXTURE(AscendDouble, "an older chip is given no 16-bit floats, and no f32 product") {
  ascend_double::settings().is_old_chip = true;
  const Device device = open();
  CHECK(one_plus_two(device) == 3);
  CHECK_FAILS(Operator(device, product(TN_F16)), TN_ERROR_UNSUPPORTED, "has no f16");
  CHECK_FAILS(Operator(device, product(TN_BF16)), TN_ERROR_UNSUPPORTED, "has no bf16");
  CHECK_FAILS(Operator(device, product(TN_F32)), TN_ERROR_UNSUPPORTED, "does not support FP32");
}

TEST_CASE_FIXTURE(AscendDouble,
                  "a broken installation is an error, and not a reason to fall back") {
  constexpr int no_kernel_package = 561112;
  const Device device = open();
  vendor_double::inject(no_kernel_package, 0, "aclnnMatmulGetWorkspaceSize");
  CHECK_FAILS(Operator(device, product(TN_F32), {{"fallback", 1}}), TN_ERROR_DRIVER, "561112");
}

}  // namespace
}  // namespace tenon::testing
