// The environment names a runtime, which may lack xpu_memcpy_async as XRE 4 does, and an XBLAS that
// is absent or lacks a function.
#include <doctest/doctest.h>

#include "tests/unit/common/errors.h"
#include "tests/unit/common/operators.h"

namespace tenon::testing {
namespace {

TEST_CASE("on XRE 4 without XBLAS only products are lost, and the error says what is missing") {
  const Device device(Runtime::create(), "kunlun");
  const tn_tensor_type matrix = dense(TN_F32, {1, 2});
  CHECK(evaluate<float>(device, {"copy", {matrix}}, {{1, 2}}) == std::vector<float>{1, 2});
  CHECK_FAILS(Operator(device, {"matmul", {matrix, dense(TN_F32, {2, 1})}}), TN_ERROR_UNSUPPORTED,
              "TENON_XBLAS_LIBRARY names it");
}

TEST_CASE("on XRE 5 an XBLAS that cannot be used is an error, even with fallback") {
  const Runtime runtime = Runtime::create();
  const Device device(runtime, "kunlun");
  Graph graph(runtime);
  const tn_tensor_id x = graph.input("x", dense(TN_F32, {2, 2}));
  graph.output("y", graph.node("matmul", {x, x}));
  CHECK_FAILS(graph.compile(device, {{"fallback", true}}), TN_ERROR_DRIVER, "products need XBLAS");
}

}  // namespace
}  // namespace tenon::testing
