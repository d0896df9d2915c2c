// The Cambricon driver, against the test double. The conformance kit checks what it accepts.
#include "tests/unit/cambricon/fixture.h"

namespace tenon::testing {
namespace {

using doctest::Contains;
using vendor_double::call_count;

TEST_CASE_FIXTURE(PlainDouble, "with no card, the reason is CNRT's") {
  settings().device_count = 0;
  CHECK(reason_for_skipping("cambricon").c_str() ==
        Contains("CNRT error 100004 (the test double has no device)"));
}

TEST_CASE_FIXTURE(PlainDouble, "what a series lacks is unsupported") {
  CHECK_NOTHROW(Operator(open(), product(TN_BF16)));
  settings().generation = 3;
  CHECK(two_times_three(open()) == 6);
  CHECK_FAILS(Operator(open(), product(TN_BF16)), TN_ERROR_UNSUPPORTED, "has no bf16");
  settings().generation = 2;
  CHECK_FAILS(open(), TN_ERROR_UNSUPPORTED, "MLU300 or later");
}

TEST_CASE_FIXTURE(PlainDouble, "a dtype or a size that CNNL would narrow is unsupported") {
  const Device device = open();
  const tn_tensor_type wide = dense(TN_I64, {2});
  CHECK_FAILS(Operator(device, product(TN_F64)), TN_ERROR_UNSUPPORTED, "has no f64");
  CHECK_FAILS(Operator(device, {"pow", {wide, wide}}), TN_ERROR_UNSUPPORTED, "in i64");
  CHECK_FAILS(Operator(device, {"div", {wide, wide}}), TN_ERROR_UNSUPPORTED, "in i64");
  CHECK_NOTHROW(Operator(device, {"neg", {dense(TN_F16, {INT32_MAX})}}));
  for (const tn_tensor_type& huge :
       {dense(TN_F16, {int64_t{1} << 31}), dense(TN_F16, {1 << 16, 1 << 16})}) {
    CHECK_FAILS(Operator(device, {"neg", {huge}}), TN_ERROR_UNSUPPORTED, "counts in 32 bits");
  }
}

TEST_CASE_FIXTURE(PlainDouble, "arithmetic on i64 keeps all 64 bits") {
  using Integers = std::vector<int64_t>;
  constexpr int64_t large = (int64_t{1} << 53) + 1;
  const Device device = open();
  const tn_tensor_type pair = dense(TN_I64, {2});
  const std::vector<Integers> operands{{large, -large}, {-1, 1}};
  CHECK(evaluate(device, {"sub", {pair, pair}}, operands) == Integers{large + 1, -large - 1});
  CHECK(evaluate(device, {"mul", {pair, pair}}, operands) == Integers{-large, -large});
  CHECK(evaluate(device, {"maximum", {pair, pair}}, operands) == Integers{large, 1});
}

TEST_CASE_FIXTURE(PlainDouble, "a bad index is an error, and never reaches CNNL") {
  const OperatorDescription lookup{"gather", {dense(TN_I32, {3}), dense(TN_I32, {1})}};
  const int64_t calls = call_count("cnnlIndexSelect");
  for (const int32_t index : {3, -1}) {
    CHECK_FAILS(evaluate<int32_t>(open(), lookup, {{7, 8, 9}, {index}}), TN_ERROR_OUT_OF_RANGE,
                "from 0 to 2");
  }
  CHECK(call_count("cnnlIndexSelect") == calls);
  CHECK(evaluate<int32_t>(open(), lookup, {{7, 8, 9}, {2}})[0] == 9);
  CHECK(call_count("cnnlIndexSelect") == calls + 1);
}

TEST_CASE_FIXTURE(PlainDouble, "errors arrive in the vendor's words") {
  constexpr int kernel_trap = 100132;
  constexpr int not_supported = 7;
  constexpr int internal_error = 4;
  const Device device = open();
  vendor_double::inject(not_supported, 0, "cnnlGetBatchMatMulExAlgoHeuristic");
  CHECK_FAILS(two_times_three(device), TN_ERROR_UNSUPPORTED, "CNNL_STATUS_NOT_SUPPORTED");
  vendor_double::inject(internal_error, 0, "cnnlBatchMatMulEx");
  CHECK_FAILS(two_times_three(device), TN_ERROR_DRIVER,
              "cnnlBatchMatMulEx failed with CNNL_STATUS_FROM_THE_TEST_DOUBLE");
  settings().next_kernel_error = kernel_trap;
  CHECK_FAILS(two_times_three(device), TN_ERROR_DRIVER, "CNRT error 100132 (from the test double)");
}

TEST_CASE_FIXTURE(PlainDouble, "a network's channels stay last between its layers") {
  const Runtime runtime = Runtime::create();
  Graph graph(runtime);
  const tn_tensor_id weight = graph.input("weight", dense(TN_F32, {2, 2, 1, 1}));
  tn_tensor_id x = graph.input("x", dense(TN_F32, {1, 2, 2, 2}));
  for (int layer = 0; layer < 3; ++layer) {
    x = graph.node("relu", {graph.node("convolution", {x, weight})});
  }
  graph.output("y", x);
  const Device device(runtime, "cambricon");
  const Stream stream(device);
  const Memory result(device, 8 * sizeof(float));
  const int64_t copies = call_count("cnnlCopy_v2");
  graph.compile(device).launch(
      stream,
      {upload(device, stream, std::vector<float>{0, 1, 1, 0}),
       upload(device, stream, std::vector<float>{1, 2, 3, 4, 5, 6, 7, -8})},
      {result});
  CHECK(stream.read<float>(result) == std::vector<float>{5, 6, 7, 0, 1, 2, 3, 4});
  CHECK(call_count("cnnlCopy_v2") - copies == 2);
}

TEST_CASE_FIXTURE(Neuware, "a thread keeps the device that other code gave it") {
  cnrt.set_device(1);
  CHECK(two_times_three(device) == 6);
  int current = 0;
  cnrt.current_device(&current);
  CHECK(current == 1);
}

TEST_CASE_FIXTURE(Neuware, "pointers and queues pass to and from other Neuware code") {
  const auto part = [&](size_t offset, uint64_t size) {
    return tn_import{.size = sizeof(tn_import),
                     .byte_count = size,
                     .native_handle = reinterpret_cast<uintptr_t>(at(offset))};
  };
  const Stream borrowed(device, {{"native_handle", reinterpret_cast<intptr_t>(queue)}});
  const Memory imported(device, part(8, 4));
  const Memory square(device, 4);
  put(8, 5.0F);
  Operator(device, product()).launch(borrowed, {imported, imported}, {square});
  CHECK(take<float>(reinterpret_cast<void*>(square.query("address").integer())) == 25);

  CHECK_FAILS(Memory(device, part(8, memory_size)), TN_ERROR_INVALID_ARGUMENT, "not memory of");
  CHECK_FAILS(Memory(open(1), part(0, 8)), TN_ERROR_INVALID_ARGUMENT, "this cambricon device");
  CHECK_FAILS(Memory(device, part(2, 8)), TN_ERROR_UNSUPPORTED, "multiple of 8");
}

}  // namespace
}  // namespace tenon::testing
