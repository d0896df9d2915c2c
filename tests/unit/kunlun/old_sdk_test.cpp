// The environment names a runtime that lacks xpu_memcpy_async, as XRE 4 does, and no XBLAS.
#include <doctest/doctest.h>

#include "tests/unit/kernel_compilers/operators.h"

namespace tenon::testing {
namespace {

TEST_CASE("without XBLAS only products are lost, and the error says what is missing") {
  const Device device(Runtime::create(), "kunlun");
  const tn_tensor_type matrix = dense(TN_F32, {1, 2});
  CHECK(evaluate<float>(device, {"copy", {matrix}}, {{1, 2}}) == std::vector<float>{1, 2});
  CHECK_FAILS(Operator(device, {"matmul", {matrix, dense(TN_F32, {2, 1})}}), TN_ERROR_UNSUPPORTED,
              "TENON_XBLAS_LIBRARY names it");
}

}  // namespace
}  // namespace tenon::testing
