// The device's options, what it refuses, and its memory.
#include <doctest/doctest.h>

#include <algorithm>
#include <atomic>
#include <thread>

#include "tests/unit/common/errors.h"
#include "tests/unit/cpu/trial.h"

namespace tenon::cpu::testing {
namespace {

TEST_CASE("the default build is the fastest, and options choose another and the threads") {
  const Device plain(runtime(), "cpu");
  const std::string isas = plain.query("isas").text();
  CHECK(isas.starts_with(plain.query("isa").text()));

  const std::string slowest = isas.substr(isas.rfind(' ') + 1);
  const Device chosen(runtime(), "cpu", {{"isa", slowest}, {"threads", 5}});
  CHECK(chosen.query("isa").text() == slowest);
  CHECK(chosen.query("threads").integer() == 5);
}

TEST_CASE("a bad option is refused by name") {
  const auto check = [](const NamedValue& option, tn_status status, const std::string& cause) {
    CHECK_FAILS(Device(runtime(), "cpu", {option}), status, cause);
  };
  check({"thread", 2}, TN_ERROR_INVALID_ARGUMENT, "unknown option thread");
  check({"threads", 0}, TN_ERROR_INVALID_ARGUMENT, "threads must be an integer from 1");
  check({"threads", "2"}, TN_ERROR_INVALID_ARGUMENT, "threads must be an integer from 1");
  check({"isa", 2}, TN_ERROR_INVALID_ARGUMENT, "isa must be text");
  check({"isa", "sve"}, TN_ERROR_UNSUPPORTED, "cannot run the isa sve");
}

TEST_CASE("a bad index or length is an error that names it") {
  const Device device(runtime(), "cpu");
  const auto check = [&](const Trial& trial, const std::string& cause) {
    CHECK_FAILS(trial.run(device), TN_ERROR_OUT_OF_RANGE, cause);
  };
  const Operand table(TN_F32, {3, 2});
  check({"gather", {table, Operand::indices({2}, {0, 3})}}, "index 3");
  check({"gather", {table, Operand::indices({1}, {-1})}}, "index -1");
  check({"gather", {table, Operand::indices({1}, {-4})}, {{"negative_indices", true}}}, "index -4");
  check({"scatter", {table, Operand::indices({1}, {int64_t{1} << 32}), {TN_F32, {1, 2}}}},
        "index 4294967296");
  for (const int64_t queries : {1, 9}) {
    for (const int64_t length : {-1, 5}) {
      const Operand keys(TN_F32, {1, 4, 1, 8});
      check({"attention",
             {{TN_F32, {1, queries, 1, 8}}, keys, keys, Operand::indices({1}, {length})},
             {{"scale", 1.0}}},
            "length " + std::to_string(length));
    }
  }
}

TEST_CASE("a node without a tuned kernel is declined with the reason") {
  const auto reason_for = [](const OperatorDescription& node) {
    const Operator placed(Device(runtime(), "cpu"), node,
                          {{"fallback", true}, {"fallback_device", "reference"}});
    return placed.query("node.reason", 0).text();
  };
  const tn_tensor_type integers = dense(TN_I32, {5});
  CHECK(reason_for({"add", {integers, integers}}).find("only f32") != std::string::npos);
  const tn_tensor_type wide_heads = dense(TN_F32, {1, 8, 1, 513});
  CHECK(reason_for({"attention", {wide_heads, wide_heads, wide_heads}, {{"scale", 1.0}}})
            .find("at most 512 features") != std::string::npos);
}

TEST_CASE("a narrow constant is not padded out to a panel") {
  const Device device(runtime(), "cpu");
  const Operand column = Operand(TN_F32, {10000, 1}).constant();
  const Operator product = Trial{"matmul", {{TN_F32, {2, 10000}}, column}}.compile(device);
  CHECK(device.query("memory.in_use").integer() < 2 * std::ssize(column.bytes));
}

TEST_CASE("several streams share one device's threads") {
  const Device device(runtime(), "cpu", {{"threads", 3}});
  const Trial trial{"matmul", {{TN_F32, {20, 100}}, Operand(TN_F32, {100, 300}).constant()}};
  const std::vector<std::byte> expected = trial.run(device);
  std::atomic<int> wrong{0};
  std::vector<std::jthread> callers(4);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] {
      for (int launch = 0; launch < 25; ++launch) {
        wrong += trial.run(device) == expected ? 0 : 1;
      }
    });
  }
  callers.clear();
  CHECK(wrong == 0);
}

TEST_CASE("buffers that share a slab of huge pages stay apart, and outlive their neighbours") {
  const Device device(runtime(), "cpu");
  std::vector<Memory> buffers;
  for (uint8_t index = 0; index < 24; ++index) {
    const uint64_t size = (uint64_t{1} << (18 + index % 6)) + index;
    std::ranges::fill(buffers.emplace_back(device, size).host_span<uint8_t>(), index);
    if (index % 5 == 0) {
      buffers.back() = {};
      device.trim();
    }
  }
  for (size_t index = 0; index < buffers.size(); ++index) {
    if (buffers[index]) {
      const std::span<uint8_t> bytes = buffers[index].host_span<uint8_t>();
      CHECK(std::ranges::count(bytes, index) == std::ssize(bytes));
    }
  }
}

}  // namespace
}  // namespace tenon::cpu::testing
