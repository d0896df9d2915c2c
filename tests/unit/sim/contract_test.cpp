// Each rule of driver.h about memory, streams and events, broken once.
#include <array>

#include "tests/unit/sim/bare_device.h"

namespace tenon::sim_test {
namespace {

TEST_CASE("a bad transfer is a breach") {
  BareDevice device({text("profile", "ascend")});
  BareDevice other({}, 1);
  tn_driver_buffer* buffer = device.buffer(256);
  tn_driver_stream* stream = device.stream();
  std::array<uint8_t, 8> host{};

  SUBCASE("past the end") {
    CHECK(driver().read(device.get(), nullptr, {buffer, 249}, host.data(), 8) == TN_ERROR_DRIVER);
    CHECK(device.reports_breach("8 bytes from offset 249 of a buffer of 256"));
  }
  SUBCASE("of no bytes") {
    driver().write(device.get(), nullptr, {buffer, 0}, host.data(), 0);
    CHECK(device.reports_breach("no bytes"));
  }
  SUBCASE("onto itself") {
    driver().copy(device.get(), nullptr, {buffer, 4}, {buffer, 0}, 5);
    CHECK(device.reports_breach("overlaps"));
  }
  SUBCASE("with another device's buffer") {
    driver().copy(device.get(), nullptr, {buffer, 0}, {other.buffer(8), 0}, 8);
    CHECK(device.reports_breach("the buffer is null, destroyed or of another device"));
  }
  SUBCASE("on another device's stream") {
    driver().copy(device.get(), other.stream(), {buffer, 0}, {buffer, 64}, 8);
    CHECK(device.reports_breach("the stream is null, destroyed or of another device"));
  }
  SUBCASE("on a stream, from memory that is not pinned") {
    CHECK(driver().write(device.get(), stream, {buffer, 0}, other.pinned(8), 8) == TN_OK);
    CHECK(device.finish(stream) == TN_OK);
    driver().write(device.get(), stream, {buffer, 0}, host.data(), 8);
    CHECK(device.reports_breach("not pinned"));
  }
  SUBCASE("on a stream, past the end of pinned memory") {
    driver().read(device.get(), stream, {buffer, 0}, device.pinned(8) + 1, 8);
    CHECK(device.reports_breach("not pinned"));
  }
  SUBCASE("on a stream, off the copy alignment") {
    CHECK(driver().copy(device.get(), nullptr, {buffer, 0}, {buffer, 32}, 8) == TN_OK);
    driver().copy(device.get(), stream, {buffer, 0}, {buffer, 32}, 8);
    CHECK(device.reports_breach("not aligned to 64"));
  }
}

TEST_CASE("touching what is in flight is a breach") {
  BareDevice device({slow});
  const tn_streams_extension& streams = device.streams();
  tn_driver_buffer* buffer = device.buffer(1);
  uint8_t* host = device.pinned(1);
  tn_driver_stream* stream = device.stream();
  *host = 0;
  REQUIRE(driver().write(device.get(), nullptr, {buffer, 0}, host, 1) == TN_OK);
  REQUIRE(driver().read(device.get(), stream, {buffer, 0}, host, 1) == TN_OK);
  tn_driver_event* event = device.record(stream);

  SUBCASE("freeing a buffer, which the work then finds poisoned") {
    driver().free(device.get(), buffer);
    CHECK(streams.synchronize_event(device.get(), event) == TN_ERROR_DRIVER);
    CHECK(device.reports_breach("a buffer is freed while"));
    CHECK(*host == 0xFF);
  }
  SUBCASE("freeing pinned memory") {
    device.pinning().free_pinned(device.get(), host);
    CHECK(device.reports_breach("pinned memory is freed while"));
  }
  SUBCASE("destroying a stream") {
    streams.destroy_stream(device.get(), stream);
    CHECK(device.reports_breach("before it is idle"));
  }
  SUBCASE("destroying an event") {
    streams.destroy_event(device.get(), event);
    CHECK(device.reports_breach("an event is destroyed while"));
  }
  SUBCASE("recording an event again") {
    streams.record_event(device.get(), stream, event);
    CHECK(device.reports_breach("before it is complete"));
  }
}

TEST_CASE("misusing an event is a breach") {
  BareDevice device({slow});
  const tn_streams_extension& streams = device.streams();
  tn_driver_stream* stream = device.stream();

  SUBCASE("waiting before it is recorded") {
    streams.wait_event(device.get(), stream, device.event());
    CHECK(device.reports_breach("before it is recorded"));
  }
  SUBCASE("recording it while a stream waits for it") {
    tn_driver_event* event = device.record(stream);
    REQUIRE(streams.synchronize_event(device.get(), event) == TN_OK);
    REQUIRE(streams.wait_event(device.get(), device.stream(), event) == TN_OK);
    streams.record_event(device.get(), stream, event);
    CHECK(device.reports_breach("still waits for it"));
  }
  SUBCASE("timing one that was not made for it") {
    tn_driver_event* event = device.record(stream);
    int64_t elapsed_ns = 0;
    device.extension<tn_timestamps_extension>(TN_EXTENSION_TIMESTAMPS)
        ->elapsed(device.get(), event, event, &elapsed_ns);
    CHECK(device.reports_breach("not made for timing"));
  }
}

TEST_CASE("freeing twice is a breach") {
  BareDevice device;
  tn_driver_buffer* buffer = device.buffer(1);
  driver().free(device.get(), buffer);
  CHECK_FALSE(device.reports_breach(""));
  driver().free(device.get(), buffer);
  CHECK(device.reports_breach("the buffer is null, destroyed"));
}

TEST_CASE("closing a device first is a breach, and the leak shows from any other device") {
  const BareDevice witness;
  const int64_t buffers = witness.property("sim.process.buffers");
  const int64_t breaches = witness.property("sim.process.breaches");
  tn_driver_device* device = nullptr;
  tn_driver_buffer* buffer = nullptr;
  REQUIRE(driver().open(1, nullptr, 0, &device) == TN_OK);
  REQUIRE(driver().allocate(device, 1, &buffer) == TN_OK);
  driver().close(device);
  CHECK(witness.property("sim.process.buffers") == buffers + 1);
  CHECK(witness.property("sim.process.breaches") == breaches + 1);
}

}  // namespace
}  // namespace tenon::sim_test
