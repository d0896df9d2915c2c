// Seeded language models on the device that TENON_DEVICE names, against `cpu`.
#include <doctest/doctest.h>

#include <algorithm>
#include <set>

#include "tests/models/harness.h"

namespace tenon::testing {
namespace {

int64_t likeliest(const Logits& logits) {
  return std::ranges::max_element(logits) - logits.begin();
}

int64_t kernels_built(const Device& device) {
  return device.query("kernels.compiled").integer() + device.query("kernels.cache_hits").integer();
}

TEST_CASE("GPT-2 and Llama give the same greedy tokens as on cpu, with no fallback") {
  for (const std::string architecture : {"gpt2", "llama"}) {
    CAPTURE(architecture);
    const SeededCheckpoint checkpoint(
        {.architecture = architecture, .tied = architecture == "gpt2"});
    const Device device = open_device();
    REQUIRE(device.query("driver").text() != "cpu");
    const TestModel model(checkpoint, {{"fallback", 0}}, device);
    CHECK(model.query("host_nodes").text() == "");
    TestSequence actual(model);
    TestSequence expected(TestModel(checkpoint, {}, Device(runtime(), "cpu")));

    Tokens next = seeded_tokens(9);
    std::set<int64_t> seen;
    for (int step = 0; step < 32; ++step) {
      const Logits logits = actual.feed(next);
      const Logits expected_logits = expected.feed(next);
      CHECK(relative_error(logits, expected_logits) < f32_tolerance);
      REQUIRE(likeliest(logits) == likeliest(expected_logits));
      next = {likeliest(logits)};
      seen.insert(next[0]);
    }
    CHECK_MESSAGE(seen.size() > 1, "a model that repeats one token proves little");
  }
}

TEST_CASE("a new prompt length builds no kernel") {
  const Device device = open_device();
  const TestModel model(SeededCheckpoint({}), {}, device);
  TestSequence(model).feed(seeded_tokens(5));
  const int64_t built = kernels_built(device);
  CHECK(built > 0);
  for (const size_t length : {1, 2, 17, 48}) {
    TestSequence(model).feed(seeded_tokens(length));
  }
  CHECK(kernels_built(device) == built);
}

}  // namespace
}  // namespace tenon::testing
