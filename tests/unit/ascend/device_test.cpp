// The Ascend driver's devices, memory and errors, against the test double.
#include <thread>

#include "tests/unit/ascend/fixture.h"

namespace tenon::testing {
namespace {

using ascend_double::settings;
using doctest::Contains;
using Floats = std::vector<float>;

ascend::Context context_of_thread(const Neighbour& cann) {
  ascend::Context context = nullptr;
  cann.api.get_context(&context);
  return context;
}

TEST_CASE_FIXTURE(AscendDouble, "cards are listed, and used only when named") {
  const Runtime runtime = Runtime::create();
  int cards = 0;
  for (uint64_t index = 0; index < runtime.count("device"); ++index) {
    if (runtime.query("device.driver", index).text() == "ascend") {
      ++cards;
      CHECK(runtime.query("device.description", index).text() == settings().chip);
      CHECK(runtime.query("device.automatic", index).integer() == 0);
    }
  }
  CHECK(cards == 2);
  CHECK_FAILS(Device(runtime, "ascend", {{"speed", 1}}), TN_ERROR_INVALID_ARGUMENT, "speed");
  settings().device_count = 0;
  CHECK(reason_for_skipping("ascend").c_str() == Contains("there are 0"));
}

TEST_CASE_FIXTURE(AscendDouble, "a chip before Atlas A2 is refused, with the reason") {
  for (const char* chip : {"Ascend310B1", "Ascend310P3", "Ascend910A", "Ascend910B",
                           "Ascend910ProB", "Ascend910PremiumA"}) {
    settings().chip = chip;
    const std::string reason = reason_for_skipping("ascend");
    CHECK(reason.c_str() == Contains(chip));
    CHECK(reason.c_str() == Contains("Atlas A2 or later"));
    CHECK_FAILS(open(), TN_ERROR_NOT_FOUND, "Atlas A2 or later");
  }
  for (const char* chip : {"Ascend910B1", "Ascend910B4-1", "Ascend910_9391"}) {
    settings().chip = chip;
    CHECK(one_plus_two(open()) == 3);
  }
}

TEST_CASE_FIXTURE(AscendDouble, "a new stream overflows to infinity, whatever other code chose") {
  const Device device = open();
  const Neighbour cann(1);
  cann.api.set_overflow_mode(ascend::OverflowMode::saturate);
  cann.api.set_device(0);
  CHECK(one_plus_two(device) == 3);
  cann.api.reset_device(0);
  cann.api.set_device(1);
  cann.api.reset_device(1);
}

TEST_CASE_FIXTURE(AscendDouble, "a thread keeps the context that other CANN code gave it") {
  const Neighbour cann(0);
  ascend::Context before = context_of_thread(cann);
  for (const char* name : {"ascend:0", "ascend:1"}) {
    CHECK(one_plus_two(open(name)) == 3);
    CHECK(context_of_thread(cann) == before);
  }
  CHECK(open().query("ascend.context").integer() == reinterpret_cast<intptr_t>(before));
}

TEST_CASE_FIXTURE(AscendDouble, "threads share a plan, while others open and close a device") {
  constexpr int rounds = 20;
  const Device device = open();
  const tn_tensor_type matrix = dense(TN_F32, {1, 2});
  const Operator softmax(device, {"softmax", {matrix}});
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&, thread] {
      const Stream stream(device);
      for (int round = 0; round < rounds; ++round) {
        const Floats wanted = (thread + round) % 2 == 0 ? Floats{0, 1} : Floats{1, 0};
        const Memory x = upload(device, stream, Floats{wanted[0] * 200, wanted[1] * 200});
        const Memory result(device, dense_size(matrix));
        softmax.launch(stream, {x}, {result});
        CHECK(stream.read<float>(result) == wanted);
        CHECK(one_plus_two(open("ascend:1")) == 3);
      }
    });
  }
}

TEST_CASE_FIXTURE(AscendDouble, "pointers and streams pass to and from other CANN code") {
  const Neighbour cann;
  const Device device = open();
  const auto part = [&](size_t offset, uint64_t size) {
    return tn_import{.size = sizeof(tn_import),
                     .byte_count = size,
                     .native_handle = reinterpret_cast<uintptr_t>(cann.at(offset))};
  };
  const NamedValues borrowed{{"native_handle", reinterpret_cast<intptr_t>(cann.stream)}};
  const Stream stream(device, borrowed);
  const Memory imported(device, part(8, 8));
  const Memory own(device, 8);

  Floats values{5, 6};
  cann.api.copy(cann.at(8), 8, values.data(), 8, ascend::CopyKind::to_device, cann.stream);
  Operator(device, {"neg", {dense(TN_F32, {2})}}).launch(stream, {imported}, {own});
  const auto* address = reinterpret_cast<void*>(own.query("address").integer());
  cann.api.copy(values.data(), 8, address, 8, ascend::CopyKind::to_host, cann.stream);
  CHECK(values == Floats{-5, -6});

  // Its offset is 0, and yet its address is not aligned.
  stream.copy(imported, 0, own, 0, 8);
  CHECK(stream.read<float>(imported) == Floats{-5, -6});

  CHECK_FAILS(Memory(device, part(8, cann.size)), TN_ERROR_INVALID_ARGUMENT, "not memory of");
  CHECK_FAILS(Memory(device, part(18, 8)), TN_ERROR_UNSUPPORTED, "multiple of 8");
  CHECK_FAILS(Memory(open("ascend:1"), part(0, 8)), TN_ERROR_INVALID_ARGUMENT,
              "this ascend device");
}

TEST_CASE_FIXTURE(AscendDouble, "exhausted memory is reported in CANN's words") {
  const Device device = open();
  CHECK_FAILS(Memory(device, settings().memory_size + 1), TN_ERROR_OUT_OF_MEMORY,
              "aclrtMallocAlign32 failed with error 207001 (EL0004: Failed to allocate memory.)");
  CHECK(one_plus_two(device) == 3);
}

TEST_CASE_FIXTURE(AscendDouble, "a kernel that crashes loses its device and no other") {
  const Device device = open();
  settings().crashes_next_kernel = true;
  CHECK_FAILS(one_plus_two(device), TN_ERROR_DEVICE_LOST,
              "(EZ9999: The AI Core raised an exception.)");
  CHECK(one_plus_two(open("ascend:1")) == 3);
}

TEST_CASE_FIXTURE(AscendDouble, "a call that wants more workspace than was planned still runs") {
  const Device device = open();
  one_plus_two(device);
  const int64_t allocations = vendor_double::call_count("aclrtMallocAlign32");
  settings().workspace_grows = true;
  CHECK(one_plus_two(device) == 3);
  CHECK(vendor_double::call_count("aclrtMallocAlign32") > allocations);
}

TEST_CASE_FIXTURE(AscendDouble,
                  "whichever call fails, the answer is right or an error, and nothing leaks") {
  settings().workspace_grows = true;
  const int errors = fail_each_call([] {
    const Device device = open();
    const OperatorDescription sum{
        "reduce_sum", {dense(TN_I8, {2})}, {{"axes", std::vector<int64_t>{0}}}};
    const std::vector<int8_t> total = evaluate<int8_t>(device, sum, {{100, 100}});
    CHECK(total == std::vector<int8_t>{-56});
  });
  CHECK(errors > 50);
}

}  // namespace
}  // namespace tenon::testing
