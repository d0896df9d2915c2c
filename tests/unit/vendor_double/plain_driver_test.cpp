// What holds for every driver whose double has a plain runtime.
#include <thread>

#include "tests/unit/vendor_double/plain_fixture.h"

namespace tenon::testing {
namespace {

TEST_CASE_FIXTURE(PlainDouble, "both cards are listed, and neither is chosen unasked") {
  const Runtime runtime = Runtime::create();
  std::vector<int64_t> is_automatic;
  for (uint64_t index = 0; index < runtime.count("device"); ++index) {
    if (runtime.query("device.driver", index).text() == driver_name()) {
      is_automatic.push_back(runtime.query("device.automatic", index).integer());
    }
  }
  CHECK(is_automatic == std::vector<int64_t>{0, 0});
  CHECK(open(1).query("memory.total").integer() == settings().memory_size);
}

TEST_CASE_FIXTURE(PlainDouble, "an f32 product keeps the bits that TF32 would drop") {
  CHECK(evaluate<float>(open(), product(), {{past_tf32}, {1}})[0] == past_tf32);
}

TEST_CASE_FIXTURE(PlainDouble, "new threads share a plan on each card, and free its memory") {
  constexpr int rounds = 20;
  const std::vector<Device> devices{open(0), open(1)};
  const std::vector<Operator> plans{{devices[0], product()}, {devices[1], product()}};
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < 4; ++thread) {
    threads.emplace_back([&, thread] {
      for (int round = 0; round < rounds; ++round) {
        const Device& device = devices[round % 2];
        const Stream stream(device);
        const auto factor = static_cast<float>((thread * rounds) + round);
        const Memory x = upload(device, stream, std::vector{factor});
        const Memory square(device, sizeof factor);
        plans[round % 2].launch(stream, {x, x}, {square});
        CHECK(stream.read<float>(square)[0] == factor * factor);
        CHECK(two_times_three(open(1)) == 6);
      }
    });
  }
}

TEST_CASE_FIXTURE(PlainDouble, "a device goes on working after its memory was exhausted") {
  const Device device = open();
  CHECK_FAILS(Memory(device, settings().memory_size + 1), TN_ERROR_OUT_OF_MEMORY, "alloc failed");
  CHECK(two_times_three(device) == 6);
}

TEST_CASE_FIXTURE(PlainDouble, "a failing call never gives a wrong product, or leaks") {
  const int errors = fail_each_call([] {
    const float six = two_times_three(open(1));
    CHECK(six == 6);
  });
  CHECK(errors > 10);
}

}  // namespace
}  // namespace tenon::testing
