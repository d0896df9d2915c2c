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

TEST_CASE_FIXTURE(AscendDouble,
                  "a broken installation is an error, and not a reason to fall back") {
  constexpr int kernel_not_found = 561003;
  constexpr int inner_step_failed = 561103;
  const Device device = open();
  for (const int code : {kernel_not_found, inner_step_failed}) {
    vendor_double::inject(code, 0, "aclnnMatmulGetWorkspaceSize");
    CHECK_FAILS(Operator(device, product(TN_F32), {{"fallback", 1}}), TN_ERROR_DRIVER,
                std::to_string(code));
  }
}

TEST_CASE_FIXTURE(AscendDouble, "a size that a kernel refuses only at its launch is an error") {
  constexpr int no_tiling = 561002;
  const Device device = open();
  vendor_double::inject(no_tiling, 0, "aclnnAdd");
  CHECK_FAILS(one_plus_two(device), TN_ERROR_DRIVER, "aclnnAdd failed with error 561002");
}

TEST_CASE_FIXTURE(AscendDouble, "a scatter reads broadcast indices that have gaps") {
  const Device device = open();
  const Stream stream(device);
  const auto scattered = [&](const char* reduction, const std::vector<int64_t>& shape) {
    const tn_tensor_type cube = dense(TN_F32, {2, 3, 2});
    const Operator scatter(device,
                           {"scatter_elements",
                            {cube, strided(TN_I32, shape, {3, 1, 0}), dense(TN_F32, shape)},
                            {{"axis", 1}, {"negative_indices", 0}, {"reduction", reduction}}});
    const Memory data = upload(device, stream, std::vector<float>(12));
    const Memory indices = upload(device, stream, std::vector<int32_t>{2, 2, 0, 1, 0, 1});
    const Memory updates =
        upload(device, stream, std::vector<float>{1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12});
    const Memory result(device, dense_size(cube));
    scatter.launch(stream, {data, indices, updates}, {result});
    return stream.read<float>(result);
  };
  // The driver makes the gaps in the first, by adding at one place of the axis at a time.
  CHECK(scattered("add", {2, 3, 2}) == std::vector<float>{5, 6, 0, 0, 4, 6, 9, 10, 18, 20, 0, 0});
  CHECK(scattered("replace", {2, 2, 2}) == std::vector<float>{0, 0, 0, 0, 3, 4, 7, 8, 5, 6, 0, 0});
}

}  // namespace
}  // namespace tenon::testing
