// Language models on each profile, against the cpu driver.
#include <doctest/doctest.h>

#include "tests/models/harness.h"

namespace tenon::testing {
namespace {

// A prompt, then one token at a time from the cache.
Logits decode(const SeededCheckpoint& checkpoint, const char* weights, const Device& device) {
  const TestModel model(checkpoint, {{"weights", weights}}, device);
  TestSequence sequence(model);
  Logits logits = sequence.feed_all(seeded_tokens(11));
  for (const int64_t token : seeded_tokens(8, 2)) {
    const Logits row = sequence.feed({token});
    logits.insert(logits.end(), row.begin(), row.end());
  }
  return logits;
}

TEST_CASE("GPT-2 and Llama give cpu's logits on every profile, from packed weights") {
  for (const std::string architecture : {"gpt2", "llama"}) {
    const SeededCheckpoint checkpoint({.architecture = architecture});
    for (const char* weights : {"f32", "f16"}) {
      const Logits expected = decode(checkpoint, weights, Device(runtime(), "cpu"));
      for (const std::string profile : {"generic", "ascend", "cambricon", "kunlun"}) {
        INFO(architecture, " in ", std::string(weights), " on ", profile);
        const Device device(runtime(), "sim", {{"profile", profile}});
        CHECK(relative_error(decode(checkpoint, weights, device), expected) < f32_tolerance);
        CHECK(device.query("sim.packs").integer() > 0);
      }
    }
  }
  const Device witness(runtime(), "sim");
  CHECK(witness.query("sim.process.devices").integer() == 1);
  CHECK(witness.query("sim.process.breaches").integer() == 0);
}

TEST_CASE("a sequence is as it was after a launch fails, wherever that is") {
  const SeededCheckpoint checkpoint({});
  const Tokens prompt = seeded_tokens(5);
  const Logits expected =
      TestSequence(TestModel(checkpoint, {}, Device(runtime(), "cpu"))).feed(prompt);
  for (const int launch : {1, 7, 20}) {
    const Device device(runtime(), "sim", {{"fail_launch", launch}});
    TestSequence sequence(TestModel(checkpoint, {}, device));
    check_refused([&] { sequence.feed(prompt); }, TN_ERROR_DRIVER, {"injected failure"});
    CHECK(relative_error(sequence.feed(prompt), expected) < f32_tolerance);
  }
}

}  // namespace
}  // namespace tenon::testing
