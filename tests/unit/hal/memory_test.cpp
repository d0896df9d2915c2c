#include <algorithm>
#include <future>

#include "tests/unit/hal/gate.h"

namespace tenon::testing {

constexpr int64_t mebibyte = 1 << 20;

TEST_CASE("the pool reuses blocks, counts them and gives them back when trimmed") {
  const Rig rig;
  for (int round = 0; round < 10; ++round) {
    const Memory memory(rig.device, 100'000 + round);
    CHECK(rig.statistic("memory.in_use") >= 100'000);
  }
  CHECK(rig.statistic("memory.requests") == 10);
  CHECK(rig.statistic("memory.allocations") == 1);
  CHECK(rig.statistic("memory.in_use") == 0);
  CHECK(rig.statistic("memory.cached") == rig.statistic("memory.peak"));
  CHECK(rig.statistic("memory.peak") <= 100'000 * 9 / 8);
  rig.device.trim();
  CHECK(rig.statistic("memory.cached") == 0);
}

TEST_CASE("exhausted memory is an error after which the device works") {
  const Rig rig("reference", {{"memory_limit", mebibyte}});
  expect_error(TN_ERROR_OUT_OF_MEMORY, "memory_limit is 1048576",
               [&] { Memory(rig.device, 2 * mebibyte); });
  expect_error(TN_ERROR_OUT_OF_MEMORY, "cannot allocate", [&] { Memory(rig.device, UINT64_MAX); });
  // Cached blocks of other sizes make room.
  for (const int64_t size : {mebibyte / 2, mebibyte, mebibyte * 3 / 4}) {
    CHECK(Memory(rig.device, size).size() == size);
  }
  const Operator add(rig.device, {"add", {f32({1}), f32({1})}});
  CHECK(rig.run(add, {rig.upload({1}), rig.upload({2})}) == Floats{3});
}

TEST_CASE("a released block that is still in flight goes only to its own stream") {
  const Rig rig("reference", {}, {{"asynchronous", 1}});
  const Stream other(rig.device, {{"asynchronous", 1}});
  Gate gate(rig);
  const auto address = [](const Memory& memory) { return memory.query("address").integer(); };
  int64_t first_address = 0;
  {
    const Memory first(rig.device, 4096);
    first_address = address(first);
    rig.stream.fill(first, 0, 1, 4096);
  }
  CHECK(address(Memory(rig.device, 4096)) != first_address);
  CHECK(address(Memory(rig.device, 4096, TN_MEMORY_DEVICE, other.get())) != first_address);
  const Memory second(rig.device, 4096, TN_MEMORY_DEVICE, rig.stream.get());
  CHECK(address(second) == first_address);

  // Another stream that uses it waits for the earlier work unasked.
  other.fill(second, 0, 2, 4096);
  expect_error(TN_ERROR_TIMEOUT, "still running", [&] { other.synchronize(20'000'000); });
  gate.open();
  CHECK(other.read<uint8_t>(second) == std::vector<uint8_t>(4096, 2));
}

TEST_CASE("an allocation at the limit waits for released blocks that are still in flight") {
  const Rig rig("reference", {{"memory_limit", mebibyte}}, {{"asynchronous", 1}});
  Gate gate(rig);
  rig.stream.fill(Memory(rig.device, mebibyte * 3 / 4), 0, 1, 16);
  auto allocation =
      std::async(std::launch::async, [&] { return Memory(rig.device, mebibyte / 2); });
  CHECK(allocation.wait_for(std::chrono::milliseconds(20)) == std::future_status::timeout);
  gate.open();
  CHECK(allocation.get().size() == mebibyte / 2);
}

TEST_CASE("imported memory is used in place and released once, after its last use") {
  const Rig rig("reference", {}, {{"asynchronous", 1}});
  Gate gate(rig);
  Floats host{1, 2};
  std::atomic<int> releases = 0;
  const tn_import request{sizeof(request),
                          8,
                          host.data(),
                          0,
                          [](void* user) { ++*static_cast<std::atomic<int>*>(user); },
                          &releases};
  rig.stream.write(Memory(rig.device, request), Floats{7}, sizeof(float));
  CHECK(releases == 0);
  gate.open();
  rig.stream.synchronize();
  CHECK(releases == 1);
  CHECK(host == Floats{1, 7});

  expect_error(TN_ERROR_UNSUPPORTED, "cannot use host memory",
               [&] { Memory(Rig("mock").device, request); });
  CHECK(releases == 1);
}

TEST_CASE("an address leads back to its memory, whether it is real or reserved") {
  for (const std::string name : {"reference", "mock"}) {
    CAPTURE(name);
    const Rig rig(name);
    Memory memory(rig.device, 1000);
    const Memory neighbour(rig.device, 1000);
    const auto start = static_cast<uint64_t>(memory.query("address").integer());
    CHECK(neighbour.query("address").integer() != start);

    tn_memory* found = nullptr;
    uint64_t offset = 0;
    check(tn_memory_find(rig.device.get(), start + 999, &found, &offset));
    CHECK(Memory::adopt(found).get() == memory.get());
    CHECK(offset == 999);
    CHECK(tn_memory_find(rig.device.get(), start + 1000, &found, &offset) == TN_ERROR_NOT_FOUND);
    memory = Memory();
    CHECK(tn_memory_find(rig.device.get(), start, &found, &offset) == TN_ERROR_NOT_FOUND);
  }
}

TEST_CASE("transfers outside their memory, overlapping or of another device are refused") {
  const Rig rig;
  const Memory memory = rig.upload({1, 2, 3, 4});
  expect_invalid("past the end of the target, which has 16",
                 [&] { rig.stream.fill(memory, 8, 0, 9); });
  expect_invalid("past the end", [&] { rig.stream.fill(memory, UINT64_MAX, 0, 2); });
  expect_invalid("past the end", [&] { rig.stream.fill(memory, 2, 0, UINT64_MAX); });
  expect_invalid("overlap", [&] { rig.stream.copy(memory, 0, memory, 4, 8); });
  expect_invalid("the source is null", [&] { rig.stream.write(memory, 0, nullptr, 4); });
  const Device twin(rig.runtime, "reference");
  expect_invalid("the source belongs to another device",
                 [&] { rig.stream.copy(memory, 0, Memory(twin, 16), 0, 4); });
  rig.stream.copy(memory, 0, memory, 8, 8);
  CHECK(rig.read(memory) == Floats{3, 4, 3, 4});
}

TEST_CASE("pinned memory carries data between the devices of any two drivers") {
  const Rig first("sim", {{"profile", "ascend"}});
  const Rig second("reference", {}, {{"asynchronous", 1}});
  for (const Rig* owner : {&first, &second}) {
    const Memory pinned(owner->device, 12, TN_MEMORY_PINNED);
    const Memory target = second.poisoned(3);
    first.stream.copy(pinned, 0, first.upload({1, 2, 3}), 0, 12);
    const Event copied(first.device);
    first.stream.record(copied);
    second.stream.wait(copied);
    second.stream.copy(target, 0, pinned, 0, 12);
    CHECK(second.read(target) == Floats{1, 2, 3});

    const Memory back = first.poisoned(3);
    first.stream.copy(back, 0, pinned, 0, 12);
    CHECK(first.read(back) == Floats{1, 2, 3});
  }
}

TEST_CASE("transfers larger than the staging size arrive whole") {
  std::vector<uint32_t> words(9 * mebibyte + 3);
  std::ranges::generate(words, [next = 0U]() mutable { return next++; });
  const Rig rig("reference", {}, {{"asynchronous", 1}});
  const Memory memory = rig.upload(words);
  rig.stream.fill(memory, 4, 0, 3 * mebibyte + 4);
  std::fill_n(words.begin() + 1, 3 * mebibyte / 4 + 1, 0);
  CHECK((rig.stream.read<uint32_t>(memory) == words));
}

TEST_CASE("sizes that keep growing leave a bounded cache") {
  const Rig rig;
  for (int64_t size = mebibyte; size < 200 * mebibyte; size += mebibyte) {
    const Memory memory(rig.device, size);
  }
  CHECK(rig.statistic("memory.cached") <= 2 * rig.statistic("memory.peak"));
}

TEST_CASE("weights and scratch memory earn the cache no room") {
  const Rig rig;
  Graph graph(rig.runtime);
  const tn_tensor_id numbers = graph.node("iota", {}, {{"length", 8 * mebibyte}, {"dtype", "f32"}});
  graph.output("", graph.node("reduce_min", {numbers}, {{"axes", Dims{0}}}));
  CHECK(rig.run(graph.compile(rig.device), {}) == Floats{0});
  REQUIRE(rig.statistic("memory.peak") >= 32 * mebibyte);
  for (int64_t size = mebibyte; size <= 4 * mebibyte; size += mebibyte / 8) {
    const Memory memory(rig.device, size);
  }
  CHECK(rig.statistic("memory.cached") <= 8 * mebibyte);
}

TEST_CASE("a stream's scratch memory is reclaimed by trimming, and when memory runs out") {
  const Rig rig("reference", {{"memory_limit", mebibyte}});
  Graph graph(rig.runtime);
  const tn_tensor_id numbers = graph.node("iota", {}, {{"length", mebibyte / 6}, {"dtype", "f32"}});
  graph.output("", graph.node("reduce_min", {numbers}, {{"axes", Dims{0}}}));
  const Operator op = graph.compile(rig.device);
  CHECK(rig.run(op, {}) == Floats{0});
  CHECK(rig.statistic("memory.in_use") > mebibyte / 2);
  rig.device.trim();
  CHECK(rig.statistic("memory.in_use") + rig.statistic("memory.cached") == 0);
  CHECK(rig.run(op, {}) == Floats{0});
  CHECK(Memory(rig.device, mebibyte).size() == mebibyte);
}

}  // namespace tenon::testing
