#include <algorithm>
#include <array>
#include <thread>

#include "tests/unit/hal/rig.h"

namespace tenon::testing {

TEST_CASE("null and wrong-kind handles are refused by name") {
  const Rig rig;
  tn_stream* stream = rig.stream.get();
  expect_error(TN_ERROR_INVALID_HANDLE, "the device is null",
               [&] { check(tn_stream_create(nullptr, nullptr, 0, &stream)); });
  CHECK(stream == nullptr);
  expect_error(TN_ERROR_INVALID_HANDLE, "the stream is a device, not a stream", [&] {
    check(tn_stream_synchronize(reinterpret_cast<tn_stream*>(rig.device.get()), 0));
  });
  std::array<uint64_t, 8> zeros{};
  expect_error(TN_ERROR_INVALID_HANDLE, "no handle",
               [&] { check(tn_device_trim(reinterpret_cast<tn_device*>(zeros.data()))); });
  expect_error(TN_ERROR_INVALID_HANDLE, "the target is null",
               [&] { rig.stream.fill({}, 0, 0, 0); });
  CHECK(rig.read(rig.upload({1, 2})) == Floats{1, 2});
}

TEST_CASE("null pointers and malformed options are refused") {
  const Rig rig;
  expect_invalid("result is null", [] { check(tn_runtime_create(nullptr, 0, nullptr)); });
  tn_runtime* runtime = nullptr;
  expect_invalid("options is null", [&] { check(tn_runtime_create(nullptr, 2, &runtime)); });
  expect_invalid("no option named speed", [&] { Stream(rig.device, {{"speed", 1}}); });
  expect_invalid("must be an integer", [&] { Stream(rig.device, {{"asynchronous", "yes"}}); });
  expect_invalid("must be 0 or 1", [&] { Event(rig.device, {{"timing", 2}}); });
  expect_invalid("given twice", [&] { Event(rig.device, {{"timing", 1}, {"timing", 0}}); });
  expect_invalid("not native or portable",
                 [&] { Device(rig.runtime, "reference", {{"kernels", "fast"}}); });
}

TEST_CASE("an unknown property or item is refused") {
  const Rig rig;
  expect_error(TN_ERROR_NOT_FOUND, "colour", [&] { std::ignore = rig.device.query("colour"); });
  expect_error(TN_ERROR_NOT_FOUND, "schema.colour",
               [&] { std::ignore = rig.runtime.query("schema.colour", 0); });
  expect_error(TN_ERROR_NOT_FOUND, "no list",
               [&] { std::ignore = rig.runtime.query("colour.name", 0); });
  expect_invalid("none at index 9999",
                 [&] { std::ignore = rig.runtime.query("schema.name", 9999); });
}

TEST_CASE("a struct from a later version is accepted only while its new fields are zero") {
  const Rig rig;
  float value = 1;
  struct {
    tn_import import;
    uint64_t added;
  } later{{sizeof(later), sizeof(value), &value}, 0};
  CHECK(Memory(rig.device, later.import).size() == sizeof(value));
  later.added = 1;
  expect_error(TN_ERROR_UNSUPPORTED, "added after", [&] { Memory(rig.device, later.import); });
  later.import.size = 0;
  expect_invalid("set it to the struct's sizeof", [&] { Memory(rig.device, later.import); });
}

TEST_CASE("each thread has its own message") {
  tn_fail(TN_ERROR_INTERNAL, "mine");
  std::thread([] { tn_fail(TN_ERROR_INTERNAL, "theirs"); }).join();
  CHECK(std::string(tn_error_message()) == "mine");
  tn_fail(TN_ERROR_INTERNAL, tn_error_message());
  CHECK(std::string(tn_error_message()) == "mine");
}

TEST_CASE("handles may be released in any order with work in flight") {
  std::array<size_t, 5> order{0, 1, 2, 3, 4};
  do {
    Floats host{1, 2, 3};
    std::array<void*, 5> handles{};
    {
      const Rig rig("reference", {}, {{"asynchronous", 1}});
      const Memory memory(rig.device, tn_import{sizeof(tn_import), sizeof(float) * 3, host.data()});
      const Operator neg(rig.device, {"neg", {f32({3})}}, {{"in_place", 0}});
      neg.launch(rig.stream, {memory}, {});
      handles = {rig.runtime.get(), rig.device.get(), rig.stream.get(), memory.get(), neg.get()};
      std::ranges::for_each(handles, tn_retain);
    }
    for (const size_t index : order) {
      tn_release(handles[index]);
    }
    CHECK(host == Floats{-1, -2, -3});
  } while (std::ranges::next_permutation(order).found);
}

TEST_CASE("threads share one operator, each with its own scratch memory and sizes") {
  const Rig rig("reference", {{"core_only", 1}});
  Graph graph(rig.runtime);
  const tn_tensor_id x = graph.input("x", f32({graph.symbol("n", 1, 64)}));
  graph.output("", graph.node("reduce_sum", {graph.node("add", {x, x})}, {{"axes", Dims{0}}}));
  const Operator twice_the_sum = graph.compile(rig.device);

  std::array<int, 4> wrong{};
  std::vector<std::jthread> threads;
  for (size_t thread = 0; thread < wrong.size(); ++thread) {
    threads.emplace_back([&, thread] {
      // Two threads have streams of their own, and two share the rig's.
      const Stream stream =
          thread < 2 ? Stream(rig.device, {{"asynchronous", thread}}) : rig.stream;
      const auto value = static_cast<float>(thread + 1);
      const Memory input = rig.upload(Floats(64, value));
      const Memory output(rig.device, sizeof(float));
      for (int round = 0; round < 300; ++round) {
        const int64_t length = 1 + round % 64;
        twice_the_sum.launch(stream, {input}, {output}, {length});
        wrong[thread] += stream.read<float>(output)[0] != 2 * value * static_cast<float>(length);
      }
    });
  }
  threads.clear();
  CHECK(wrong == std::array{0, 0, 0, 0});
}

TEST_CASE("a message outlives later calls in which a driver declines something") {
  const Rig rig("mock");
  tn_fail(TN_ERROR_INTERNAL, "a message that is too long to lie inside a string object");
  const char* message = tn_error_message();
  const Operator broadcasting(rig.device, {"add", {f32({2}), f32({})}},
                              {{"fallback", 1}, {"fallback_device", "reference"}});
  CHECK(tn_error_message() == message);
  CHECK(std::string(message).starts_with("a message that"));
}

}  // namespace tenon::testing
