#include <future>

#include "tests/unit/hal/gate.h"

namespace tenon::testing {
namespace {

// The same rules hold on each kind of stream.
void for_each_mode(const std::function<void(const Rig&, const NamedValues&)>& body) {
  const NamedValues worker{{"asynchronous", 1}};
  for (const std::string mode : {"inline", "worker", "native", "native with few events"}) {
    CAPTURE(mode);
    const NamedValues options = mode == "worker" ? worker : NamedValues();
    const char* profile = mode == "native" ? "generic" : "ascend";
    const Rig rig = mode.starts_with("native")
                        ? Rig("sim", {{"profile", profile}, {"delay_us", 100}})
                        : Rig("reference", {}, options);
    CHECK(mode.starts_with(rig.stream.query("mode").text()));
    body(rig, options);
  }
}

// Submits a gather with a bad index. A stream may or may not know of that at once.
void submit_bad_index(const Rig& rig) {
  Graph graph(rig.runtime);
  const tn_tensor_id table = graph.input("", f32({3}));
  const tn_tensor_id ids = graph.input("", dense(TN_I32, {2}));
  graph.output("", graph.node("gather", {table, ids}, {}, "embedding"));
  const Operator gather = graph.compile(rig.device);
  const Memory output = rig.poisoned(2);
  const tn_status status = to_status([&] {
    gather.launch(rig.stream, {rig.upload({1, 2, 3}), rig.upload<int32_t>({0, 3})}, {output});
  });
  CHECK((status == TN_OK || status == TN_ERROR_OUT_OF_RANGE));
}

}  // namespace

TEST_CASE("a host buffer and a scalar are free for reuse when the call returns") {
  for_each_mode([](const Rig& rig, const NamedValues&) {
    const Operator add(rig.device, {"add", {f32({1}), f32({1})}}, {{"in_place", 0}});
    Floats host{0};
    const Memory total = rig.upload(host);
    for (int step = 1; step <= 200; ++step) {
      host[0] = static_cast<float>(step);
      add.launch(rig.stream, {total, Binding::scalar(host.data())}, {});
    }
    host[0] = -1;
    CHECK(rig.read(total) == Floats{20100});
  });
}

TEST_CASE("a failure sticks to its stream, reaches every waiter and is cleared by a call") {
  for_each_mode([](const Rig& rig, const NamedValues& options) {
    const Stream follower(rig.device, options);
    const Stream bystander(rig.device, options);
    const Event before(rig.device);
    const Event after(rig.device);
    const Memory memory = rig.upload({5});
    rig.stream.record(before);
    submit_bad_index(rig);
    rig.stream.record(after);
    follower.wait(after);
    bystander.wait(before);

    const auto expect_failure = [](const std::function<void()>& action) {
      expect_error(TN_ERROR_OUT_OF_RANGE, "gather 'embedding'", action);
    };
    expect_failure([&] { rig.stream.synchronize(); });
    expect_failure([&] { rig.stream.synchronize(); });
    expect_failure([&] { rig.stream.fill(memory, 0, 0, 4); });
    expect_failure([&] { rig.read(memory); });
    expect_failure([&] { follower.synchronize(); });
    before.synchronize();
    bystander.synchronize();

    rig.stream.clear_error();
    CHECK(rig.read(memory) == Floats{5});
    const Operator gather(rig.device, {"gather", {f32({1}), dense(TN_I32, {1})}});
    CHECK(rig.run(gather, {memory, rig.upload<int32_t>({0})}) == Floats{5});
    expect_failure([&] { after.synchronize(); });
  });
}

TEST_CASE("an event that was never recorded is complete, and an idle stream answers a poll") {
  for_each_mode([](const Rig& rig, const NamedValues&) {
    const Event event(rig.device);
    rig.stream.wait(event);
    CHECK(tn_event_synchronize(event.get(), 0) == TN_OK);
    CHECK(rig.read(rig.upload({1})) == Floats{1});
    CHECK(tn_stream_synchronize(rig.stream.get(), 0) == TN_OK);
  });
}

TEST_CASE("two streams hand work back and forth through more events than a driver has") {
  for_each_mode([](const Rig& rig, const NamedValues& options) {
    const std::array streams{rig.stream, Stream(rig.device, options)};
    const Operator twice(rig.device, {"add", {f32({1}), f32({1})}});
    const std::array values{rig.upload({1}), rig.poisoned(1)};
    std::vector<Event> events;
    for (size_t round = 0; round < 60; ++round) {
      const size_t from = round % 2;
      twice.launch(streams[from], {values[from], values[from]}, {values[1 - from]});
      streams[from].record(events.emplace_back(rig.device));
      streams[1 - from].wait(events.back());
    }
    CHECK(rig.read(values[0]) == Floats{0x1p60F});
  });
}

TEST_CASE("recording an event again does not change an earlier wait") {
  const Rig rig("reference", {}, {{"asynchronous", 1}});
  const Stream follower(rig.device, {{"asynchronous", 1}});
  const Stream idle(rig.device);
  const Memory x = rig.upload({0});
  const Memory y = rig.upload({0});
  rig.stream.synchronize();
  Gate gate(rig);
  rig.stream.write(x, Floats{1});
  const Event event(rig.device);
  rig.stream.record(event);
  follower.wait(event);
  follower.copy(y, 0, x, 0, 4);
  expect_error(TN_ERROR_TIMEOUT, "still running", [&] { event.synchronize(0); });

  idle.record(event);
  event.synchronize(0);
  expect_error(TN_ERROR_TIMEOUT, "still running", [&] { follower.synchronize(10'000'000); });
  gate.open();
  CHECK(follower.read<float>(y) == Floats{1});
}

TEST_CASE("an event's time is when the stream reaches it, not when it was recorded") {
  const Rig rig("reference", {}, {{"asynchronous", 1}});
  const Event start(rig.device, {{"timing", 1}});
  const Event end(rig.device, {{"timing", 1}});
  expect_invalid("never recorded", [&] { std::ignore = end.nanoseconds_since(start); });
  rig.stream.record(start);
  start.synchronize();  // or a worker that wakes late would shorten the interval
  Gate gate(rig);
  rig.stream.record(end);
  constexpr int64_t held_ns = 20'000'000;
  CHECK(tn_event_synchronize(end.get(), held_ns) == TN_ERROR_TIMEOUT);
  gate.open();
  CHECK(end.nanoseconds_since(start) >= held_ns);
  expect_invalid("without the option timing",
                 [&] { std::ignore = end.nanoseconds_since(Event(rig.device)); });
}

TEST_CASE("a lost device stays lost, and its handles can still be released") {
  const Rig rig("sim", {{"lose_device", 3}});
  const Operator neg(rig.device, {"neg", {f32({1})}}, {{"in_place", 0}});
  const Memory memory(rig.device, 4);
  const tn_status status = to_status([&] {
    rig.stream.write(memory, Floats{1});
    for (int round = 0; round < 3; ++round) {
      neg.launch(rig.stream, {memory}, {});
    }
    rig.stream.synchronize();
  });
  CHECK(status == TN_ERROR_DEVICE_LOST);
  expect_error(TN_ERROR_DEVICE_LOST, "sim is lost", [&] { rig.stream.clear_error(); });
  expect_error(TN_ERROR_DEVICE_LOST, "sim is lost", [&] { Memory(rig.device, 4); });
}

TEST_CASE("a release callback may drop the last reference to the stream that runs it") {
  struct Owner {
    Stream stream;
    std::promise<void> released;
    float value = 0;
  };
  const Rig rig("reference", {}, {{"asynchronous", 1}});
  Gate gate(rig);
  auto* owner = new Owner{Stream(rig.device, {{"asynchronous", 1}})};
  std::future<void> released = owner->released.get_future();
  const Event opened(rig.device);
  rig.stream.record(opened);
  owner->stream.wait(opened);
  const auto release = [](void* user) {
    const std::unique_ptr<Owner> last(static_cast<Owner*>(user));
    last->stream = Stream();
    last->released.set_value();
  };
  owner->stream.fill(
      Memory(rig.device, tn_import{sizeof(tn_import), 4, &owner->value, 0, release, owner}), 0, 0,
      4);
  gate.open();
  CHECK(released.wait_for(std::chrono::seconds(20)) == std::future_status::ready);
}

TEST_CASE("polls and waits work while a device with few events has them all in use") {
  const Rig rig("sim", {{"profile", "ascend"}, {"delay_us", 2'000}});
  const Memory memory(rig.device, 4);
  constexpr int writes = 40;
  for (int write = 0; write < writes; ++write) {
    rig.stream.write(memory, Floats{static_cast<float>(write)});
    const tn_status status = tn_stream_synchronize(rig.stream.get(), 0);
    CHECK((status == TN_ERROR_TIMEOUT || status == TN_OK));
  }
  CHECK(rig.read(memory) == Floats{writes - 1});
}

}  // namespace tenon::testing
