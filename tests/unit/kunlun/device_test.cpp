// The Kunlunxin driver, against the test double. The conformance kit checks what it accepts.
#include "tests/unit/kunlun/fixture.h"

namespace tenon::testing {
namespace {

TEST_CASE_FIXTURE(PlainDouble, "a card says which generation it is") {
  CHECK(open().query("description").text() == "Kunlunxin XPU, generation 3");
  settings().generation = 2;
  CHECK(open().query("description").text() == "Kunlunxin XPU, generation 2");
}

TEST_CASE_FIXTURE(PlainDouble,
                  "what C cannot reach is unsupported, or runs on the host if allowed") {
  const Runtime runtime = Runtime::create();
  const Device device(runtime, "kunlun");
  CHECK_FAILS(Operator(device, product(TN_BF16)), TN_ERROR_UNSUPPORTED, "f32 by f32, or f16");
  const tn_tensor_type long_row = dense(TN_F16, {1, int64_t{1} << 31});
  CHECK_FAILS(Operator(device, {"matmul", {dense(TN_F16, {1, 1}), long_row}}), TN_ERROR_UNSUPPORTED,
              "counts in 32 bits");
  CHECK_FAILS(one_plus_two(device), TN_ERROR_UNSUPPORTED, "fallback");

  Graph graph(runtime);
  const tn_tensor_id x = graph.input("x", dense(TN_F32, {2, 2}));
  graph.output("y", graph.node("linear", {graph.node("exp", {x}), x,
                                          graph.input("bias", dense(TN_F32, {2}))}));
  const Operator mixed = graph.compile(device, {{"fallback", true}});
  CHECK(mixed.query("node.placement", 0).text() == "host");
  CHECK(mixed.query("node.placement", 1).text() == "native");
}

TEST_CASE_FIXTURE(PlainDouble, "errors arrive under the vendor's names") {
  const Device device = open();
  CHECK_FAILS(Memory(device, settings().memory_size + 1), TN_ERROR_OUT_OF_MEMORY, "XPUERR_NOMEM");
  vendor_double::inject(13, 0, "cublasGemmStridedBatchedEx");
  CHECK_FAILS(two_times_three(device), TN_ERROR_DRIVER,
              "cublasGemmStridedBatchedEx failed with CUBLAS_STATUS_EXECUTION_FAILED");
  settings().next_kernel_error = -714;
  CHECK_FAILS(two_times_three(device), TN_ERROR_DRIVER, "XPUERR_KEXCEPTION");
  settings().next_kernel_error = -999;
  CHECK_FAILS(two_times_three(device), TN_ERROR_DRIVER, "XRE error -999");
}

TEST_CASE_FIXTURE(PlainDouble, "a disabled card is not said to be out of memory") {
  const Device device = open();
  vendor_double::inject(-713, 0, "xpu_malloc");
  CHECK_FAILS(Memory(device, 1), TN_ERROR_DRIVER, "XPUERR_ABNORMAL");
}

TEST_CASE_FIXTURE(Xre, "other XRE code keeps its device, and lends its pointers and streams") {
  CHECK(two_times_three(open(0)) == 6);
  int current = 0;
  xre.current_device(&current);
  CHECK(current == 1);

  const Device device = open(1);
  const Stream borrowed(device, {{"native_handle", reinterpret_cast<intptr_t>(stream)}});
  const Memory imported(device, tn_import{.size = sizeof(tn_import),
                                          .byte_count = sizeof(float),
                                          .native_handle = reinterpret_cast<uintptr_t>(memory)});
  const Memory square(device, sizeof(float));
  put(0, 5);
  Operator(device, product()).launch(borrowed, {imported, imported}, {square});
  xre.synchronize_stream(stream);
  CHECK(take(reinterpret_cast<void*>(square.query("address").integer())) == 25);
}

}  // namespace
}  // namespace tenon::testing
