// What the simulated device does when it is used rightly.
#include <algorithm>
#include <cstring>

#include "tests/unit/sim/bare_device.h"

namespace tenon::sim_test {
namespace {

using Bytes = std::vector<uint8_t>;

// Which of the first allocations fail.
std::vector<bool> failed_allocations(const std::vector<tn_named_value>& options, int count) {
  const BareDevice device(options);
  std::vector<bool> failed;
  for (int call = 0; call < count; ++call) {
    tn_driver_buffer* buffer = nullptr;
    failed.push_back(driver().allocate(device.get(), 8, &buffer) == TN_ERROR_OUT_OF_MEMORY);
    if (buffer != nullptr) {
      driver().free(device.get(), buffer);
    }
  }
  return failed;
}

TEST_CASE("there are several devices, and none is chosen unless it is named") {
  tn_driver_device_info info{sizeof(info)};
  CHECK(driver().enumerate(3, &info) == TN_OK);
  CHECK(info.named_only == 1);
  CHECK(driver().enumerate(4, &info) == TN_ERROR_NOT_FOUND);
}

TEST_CASE("new memory is poisoned, and the host has no way into it") {
  BareDevice device;
  CHECK(device.read<uint8_t>(device.buffer(5), 5) == Bytes(5, 0xFF));
  CHECK(device.extension<void>(TN_EXTENSION_HOST_MEMORY) == nullptr);
}

TEST_CASE("memory runs out at the device's size, and comes back when it is freed") {
  const BareDevice device({integer("memory_size", 100)});
  tn_driver_buffer* first = nullptr;
  tn_driver_buffer* second = nullptr;
  REQUIRE(driver().allocate(device.get(), 60, &first) == TN_OK);
  CHECK(driver().allocate(device.get(), 60, &second) == TN_ERROR_OUT_OF_MEMORY);
  CHECK(driver().allocate(device.get(), UINT64_MAX, &second) == TN_ERROR_OUT_OF_MEMORY);
  driver().free(device.get(), first);
  REQUIRE(driver().allocate(device.get(), 100, &second) == TN_OK);
  driver().free(device.get(), second);
  CHECK(device.property("sim.buffers") == 0);
}

TEST_CASE("work on a stream happens after the call returns, and timestamps are the device's") {
  BareDevice device({slow});
  tn_driver_buffer* buffer = device.buffer(4);
  uint8_t* host = device.pinned(4);
  tn_driver_stream* stream = device.stream();
  std::memset(host, 7, 4);
  tn_driver_event* start = device.record(stream, true);
  REQUIRE(driver().write(device.get(), stream, {buffer, 0}, host, 4) == TN_OK);
  tn_driver_event* end = device.record(stream, true);
  CHECK(device.read<uint8_t>(buffer, 4) == Bytes(4, 0xFF));

  REQUIRE(device.finish(stream) == TN_OK);
  CHECK(device.read<uint8_t>(buffer, 4) == Bytes(4, 7));
  int64_t elapsed_ns = 0;
  const auto* timestamps = device.extension<tn_timestamps_extension>(TN_EXTENSION_TIMESTAMPS);
  REQUIRE(timestamps->elapsed(device.get(), start, end, &elapsed_ns) == TN_OK);
  CHECK(elapsed_ns >= slow.value.as.integer * 1000);
}

TEST_CASE("an event orders one stream after another") {
  BareDevice device({integer("delay_us", 2000)});
  tn_driver_buffer* buffer = device.buffer(1);
  uint8_t* host = device.pinned(9);
  tn_driver_stream* producer = device.stream();
  tn_driver_stream* consumer = device.stream();
  for (uint8_t value = 0; value < 8; ++value) {
    host[value] = value;
    REQUIRE(driver().write(device.get(), producer, {buffer, 0}, host + value, 1) == TN_OK);
  }
  REQUIRE(device.streams().wait_event(device.get(), consumer, device.record(producer)) == TN_OK);
  REQUIRE(driver().read(device.get(), consumer, {buffer, 0}, host + 8, 1) == TN_OK);
  REQUIRE(device.finish(consumer) == TN_OK);
  CHECK(host[8] == 7);
}

TEST_CASE("an injected failure strikes the call with its number") {
  CHECK(failed_allocations({integer("fail_allocation", 2)}, 3) == std::vector{false, true, false});
}

TEST_CASE("an injected failure with a probability follows the seed") {
  const auto draw = [](int64_t seed) {
    return failed_allocations({real("fail_allocation", 0.25), integer("seed", seed)}, 400);
  };
  CHECK(draw(1) == draw(1));
  CHECK(draw(1) != draw(2));
  CHECK(std::ranges::count(draw(1), true) == doctest::Approx(100).epsilon(0.3));
}

TEST_CASE("a refused submission fails at once, and failed work only at the next event") {
  BareDevice device({integer("fail_submission", 1), integer("fail_transfer", 1)});
  tn_driver_buffer* buffer = device.buffer(2);
  tn_driver_stream* stream = device.stream();
  CHECK(driver().copy(device.get(), stream, {buffer, 0}, {buffer, 1}, 1) == TN_ERROR_DRIVER);
  CHECK(driver().copy(device.get(), stream, {buffer, 0}, {buffer, 1}, 1) == TN_OK);
  CHECK(device.finish(stream) == TN_ERROR_DRIVER);
  CHECK(last_message() == "injected failure of a copy");
  CHECK(device.finish(stream) == TN_OK);
}

TEST_CASE("a lost device stays lost, and everything on it can be released") {
  const BareDevice witness;
  const int64_t buffers = witness.property("sim.process.buffers");
  const int64_t breaches = witness.property("sim.process.breaches");
  {
    BareDevice device({integer("lose_device", 1), slow});
    tn_driver_buffer* buffer = device.buffer(2);
    tn_driver_stream* stream = device.stream();
    REQUIRE(driver().copy(device.get(), stream, {buffer, 0}, {buffer, 1}, 1) == TN_OK);
    CHECK(device.finish(stream) == TN_ERROR_DEVICE_LOST);
    CHECK(driver().allocate(device.get(), 1, &buffer) == TN_ERROR_DEVICE_LOST);
    CHECK(witness.property("sim.process.buffers") == buffers + 1);
  }
  CHECK(witness.property("sim.process.buffers") == buffers);
  CHECK(witness.property("sim.process.breaches") == breaches);
}

TEST_CASE("a bad option is refused by name") {
  for (const tn_named_value& option :
       {integer("colour", 1), integer("profile", 1), integer("seed", -1), text("delay_us", "long"),
        real("fail_launch", 1.5), integer("lose_device", -1)}) {
    tn_driver_device* device = nullptr;
    CHECK(driver().open(0, &option, 1, &device) == TN_ERROR_INVALID_ARGUMENT);
    CHECK(last_message().find(option.name) != std::string::npos);
  }
}

}  // namespace
}  // namespace tenon::sim_test
