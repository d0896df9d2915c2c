#include <doctest/doctest.h>

#include <array>
#include <optional>
#include <string>
#include <thread>

#include "tests/models/harness.h"
#include "tests/models/oracle.h"

namespace tenon::testing {
namespace {

Logits last_rows(const Logits& logits, int64_t rows) {
  return {logits.end() - (rows * ModelShape().vocabulary), logits.end()};
}

Tokens part(const Tokens& tokens, int64_t begin, int64_t end) {
  return {tokens.begin() + begin, tokens.begin() + end};
}

TEST_CASE("a prompt of several chunks gives the logits of single steps, for any number of rows") {
  const SeededCheckpoint checkpoint({.architecture = "gpt2", .context = 600});
  const TestModel model(checkpoint);
  const Tokens tokens = seeded_tokens(530);
  const Logits expected = oracle_logits(checkpoint, tokens);

  TestSequence sequence(model);
  Logits stepped;
  for (const int64_t token : tokens) {
    const Logits row = sequence.feed({token});
    stepped.insert(stepped.end(), row.begin(), row.end());
  }
  CHECK(relative_error(stepped, expected) < f32_tolerance);

  for (const int64_t rows : {1, 18, 19, 64, 65, 300, 530}) {
    CAPTURE(rows);
    sequence.rewind(0);
    CHECK(relative_error(sequence.feed(tokens, rows), last_rows(expected, rows)) < f32_tolerance);
  }
}

TEST_CASE("tokens fed for no logits still enter the cache" * doctest::test_suite("any device")) {
  const SeededCheckpoint checkpoint({});
  const Tokens tokens = seeded_tokens(9);
  TestSequence sequence{TestModel(checkpoint)};
  check(tn_sequence_feed(sequence.get(), tokens.data(), 8, nullptr, 0));
  CHECK(relative_error(sequence.feed({tokens[8]}),
                       last_rows(oracle_logits(checkpoint, tokens), 1)) < f32_tolerance);
}

TEST_CASE("a rewound sequence forgets exactly what came after") {
  const SeededCheckpoint checkpoint({});
  const Tokens tokens = seeded_tokens(20);
  TestSequence sequence{TestModel(checkpoint)};
  const Logits first = sequence.feed(part(tokens, 0, 11));
  sequence.feed(seeded_tokens(30, 2));

  sequence.rewind(11);
  CHECK(sequence.query("length").integer() == 11);
  CHECK(relative_error(sequence.feed_all(part(tokens, 11, 20)),
                       last_rows(oracle_logits(checkpoint, tokens), 9)) < f32_tolerance);

  sequence.rewind(0);
  CHECK(sequence.feed(part(tokens, 0, 11)) == first);
  check_refused([&] { sequence.rewind(12); }, TN_ERROR_INVALID_ARGUMENT, {"12", "only 11"});
}

TEST_CASE("sequences of either cache share the weights") {
  const Device device = open_device();
  const TestModel model(SeededCheckpoint({.hidden = 128, .intermediate = 512}), {}, device);
  const int64_t loaded = device.query("memory.in_use").integer();
  const TestSequence wide(model);
  const TestSequence narrow(model, {{"cache", "f16"}});

  // Keys and values, for 2 layers of 2 heads, 48 tokens and 32 features.
  CHECK(wide.query("cache_bytes").integer() == 2 * 2 * 2 * 48 * 32 * 4);
  CHECK(narrow.query("cache_bytes").integer() == 2 * 2 * 2 * 48 * 32 * 2);
  CHECK(narrow.query("cache").text() == "f16");
  CHECK(device.query("memory.in_use").integer() - loaded <
        model.query("weight_bytes").integer() / 4);
}

TEST_CASE("sequences run side by side on different threads" * doctest::test_suite("threads")) {
  const SeededCheckpoint checkpoint({});
  const TestModel model(checkpoint);
  const auto generate = [&model](uint32_t index) {
    TestSequence sequence(model, {{"cache", index % 2 == 0 ? "f32" : "f16"}});
    Logits logits = sequence.feed(seeded_tokens(3 + index, index));
    for (const int64_t token : seeded_tokens(30, index)) {
      logits = sequence.feed({token});
    }
    return logits;
  };

  std::array<Logits, 4> results;
  {
    std::array<std::jthread, 4> threads;
    for (uint32_t index = 0; index < threads.size(); ++index) {
      threads[index] = std::jthread([&, index] { results[index] = generate(index); });
    }
  }
  for (uint32_t index = 0; index < results.size(); ++index) {
    CHECK(results[index] == generate(index));
  }
}

TEST_CASE("calls on one sequence take turns" * doctest::test_suite("threads")) {
  const SeededCheckpoint checkpoint({});
  TestSequence sequence{TestModel(checkpoint)};
  const auto feed_some = [&sequence] {
    for (int step = 0; step < 20; ++step) {
      sequence.feed({5});
    }
  };
  std::thread other(feed_some);
  feed_some();
  other.join();
  CHECK(sequence.query("length").integer() == 40);
  CHECK(relative_error(sequence.feed({5}), last_rows(oracle_logits(checkpoint, Tokens(41, 5)), 1)) <
        f32_tolerance);
}

TEST_CASE("1,000 decoding steps create no plan and allocate no device memory") {
  for (const std::string architecture : {"gpt2", "llama"}) {
    for (const std::string cache : {"f32", "f16"}) {
      INFO(architecture, " with a cache of ", cache);
      const Device device = open_device();
      const auto totals = [&device] {
        return std::array{device.query("plans.created").integer(),
                          device.query("memory.requests").integer(),
                          device.query("memory.allocations").integer()};
      };
      const SeededCheckpoint checkpoint({.architecture = architecture, .context = 4096});
      TestSequence sequence(TestModel(checkpoint, {}, device), {{"cache", cache}});
      sequence.feed(seeded_tokens(10));
      sequence.feed({1});

      const auto before = totals();
      for (const int64_t token : seeded_tokens(1000)) {
        sequence.feed({token});
      }
      const auto after = totals();
      for (size_t index = 0; index < before.size(); ++index) {
        CHECK(before[index] > 0);
        CHECK(after[index] == before[index]);
      }
    }
  }
}

TEST_CASE("a long context is not allocated at once, and a cache that grows keeps its contents") {
  const TestModel model(SeededCheckpoint({.context = 131072}));
  const Tokens tokens = seeded_tokens(2060);
  TestSequence growing(model);
  TestSequence fixed(model, {{"capacity", 2060}});
  CHECK(growing.query("limit").integer() == 131072);
  CHECK(growing.query("capacity").integer() == 2048);

  growing.feed(part(tokens, 0, 2040));
  fixed.feed(part(tokens, 0, 2040));
  CHECK(relative_error(growing.feed_all(part(tokens, 2040, 2060)),
                       fixed.feed_all(part(tokens, 2040, 2060))) < f32_tolerance);
  CHECK(growing.query("capacity").integer() == 4096);
  CHECK(fixed.query("capacity").integer() == 2060);
}

TEST_CASE("a refused call leaves the sequence as it was") {
  const SeededCheckpoint checkpoint({.context = 100'000});
  const TestModel model(checkpoint, {}, open_device({{"memory_limit", 8 << 20}}));
  const Tokens tokens = seeded_tokens(8);
  TestSequence sequence(model);
  sequence.feed(part(tokens, 0, 5));

  for (const int64_t id : {int64_t{67}, int64_t{-1}, int64_t{1} << 32}) {
    Tokens bad = seeded_tokens(300);
    bad.back() = id;
    check_refused([&] { sequence.feed(bad); }, TN_ERROR_OUT_OF_RANGE,
                  {"token id " + std::to_string(id), "index 299", "0 to 66"});
  }
  check_refused([&] { sequence.feed(Tokens(99'996)); }, TN_ERROR_INVALID_ARGUMENT,
                {"99996 new tokens after 5", "context of 100000"});
  check_refused([&] { sequence.feed(Tokens(99'995)); }, TN_ERROR_OUT_OF_MEMORY,
                {"KV cache for 100000 tokens"});
  check_refused([&] { sequence.feed({}, 0); }, TN_ERROR_INVALID_ARGUMENT, {"no tokens"});
  check_refused([&] { sequence.feed({1}, 2); }, TN_ERROR_INVALID_ARGUMENT, {"2 rows of logits"});

  CHECK(sequence.query("length").integer() == 5);
  CHECK(relative_error(sequence.feed_all(part(tokens, 5, 8)),
                       last_rows(oracle_logits(checkpoint, tokens), 3)) < f32_tolerance);
}

TEST_CASE("a sequence fills to its limit and no further") {
  const SeededCheckpoint checkpoint({.architecture = "gpt2"});
  const TestModel model(checkpoint);
  const Tokens tokens = seeded_tokens(48);
  TestSequence whole(model);
  CHECK(relative_error(whole.feed_all(tokens), oracle_logits(checkpoint, tokens)) < f32_tolerance);
  check_refused([&] { whole.feed({1}); }, TN_ERROR_INVALID_ARGUMENT, {"context of 48"});

  TestSequence single(model, {{"capacity", 1}});
  CHECK(relative_error(single.feed({3}), oracle_logits(checkpoint, {3})) < f32_tolerance);
  check_refused([&] { single.feed({1}); }, TN_ERROR_INVALID_ARGUMENT, {"capacity of 1"});

  for (const int64_t capacity : {0, -1, 49}) {
    check_refused([&] { const TestSequence refused(model, {{"capacity", capacity}}); },
                  TN_ERROR_INVALID_ARGUMENT, {"capacity is " + std::to_string(capacity), "48"});
  }
}

TEST_CASE("a sequence outlives its model, and releasing it gives all memory back") {
  const Device device = open_device();
  const SeededCheckpoint checkpoint({});
  std::optional<TestSequence> sequence(TestModel(checkpoint, {}, device));
  CHECK(relative_error(sequence->feed({3}), oracle_logits(checkpoint, {3})) < f32_tolerance);
  CHECK(device.query("memory.in_use").integer() > 0);
  sequence.reset();
  CHECK(device.query("memory.in_use").integer() == 0);
}

}  // namespace
}  // namespace tenon::testing
